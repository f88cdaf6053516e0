"""Numbers, dates and times as files write them."""
