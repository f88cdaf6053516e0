"""The scikit-learn classes, and their fitted tree. Pickles name these modules, so they must keep their paths."""
