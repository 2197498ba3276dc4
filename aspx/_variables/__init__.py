"""Variables and their values: labels, bins, domains, and the schema that numbers them."""
