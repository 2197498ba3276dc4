"""Everything that touches clingo: terms, facts, programs and solving."""
