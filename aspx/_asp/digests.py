"""The digest of each encoding as the accelerators assume it to be.

A file with another digest counts as edited, wherever it lies, and the accelerators that assume it are then
off. After a change to an encoding, check each of those against it, and only then pin its new digest here.
tests/project/test_digests.py fails until that is done, and prints the new one.
"""

DIGESTS = {
    "avoids": "c8ae5e240a9318dd",
    "claims/equivalent": "dadbe93c8af75401",
    "claims/implies": "283e1023eb16a405",
    "claims/irrelevant": "094d5f6ab5c6269c",
    "claims/monotone": "b5a6ee95f50506ff",
    "clashes": "076e27f9be31b0b8",
    "contrastive": "4be168f67b41fd86",
    "critical": "402f80dce6b84245",
    "defeaters": "764aac1aa747da69",
    "disagreement_reasons": "c00d059073e971bd",
    "forces": "74d3917421c7ef49",
    "forces/diagram": "0f93612914e1c0bb",
    "forces/network": "fc99a16ed4df3c07",
    "forces/table": "f8b2406c2bae69e2",
    "forces/weights": "9fd76d414b38090a",
    "likelier": "f77b1d6d35eb30eb",
    "likely": "50893b4bccd84024",
    "minimum_cardinality": "02c9c17b785f17e1",
    "necessary": "5d8d8e80bf77bb4a",
    "points": "34ad9aea474f86c6",
    "points/diagram": "ce7d1a0d0dba4449",
    "points/network": "5a59f616d25fd669",
    "points/table": "081e501368975182",
    "points/weights": "256a0e9b775f38c7",
    "potential": "9834c558b75b363d",
    "prime_implicants": "bd146d4e949c48d2",
    "probable_reasons": "91a8591038332567",
    "pros_and_cons": "eb7e32a077c2d759",
    "protected_flip": "8484d331c156ff74",
    "recourse": "685762b471b3c5a7",
    "relevance": "74227d8cdece632b",
    "support/any_instance": "591b8a59baf60650",
    "support/contexts": "bc5ea4a35ec6b91d",
    "support/cost_bound": "2fb07d5e0fe9019e",
    "support/find_pivot": "72f1a8eff7630982",
    "support/one_of_the_rows": "eebd9ef101ee02a6",
    "support/rows": "4926f37eb62b19af",
    "support/some_instance": "504af5613cd8eae8",
    "support/witnesses": "ac662dc508a32157",
    "widened": "8ba0d5ffc4c3bc84",
}
