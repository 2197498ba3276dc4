"""IF/THEN rules, read off a network's tables."""
