"""The Predictive Model Markup Language."""
