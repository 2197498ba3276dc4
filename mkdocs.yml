# The manual as a site. `mkdocs build` writes it to site/, and fails on a broken link or anchor.
site_name: aspx
site_description: Exact explanations of discrete classifiers
strict: true
use_directory_urls: false  # so that the pages also open from a folder, with no server

nav:
  - Start: index.md
  - Guides:
      - guides/patient.md
      - guides/fitted-model.md
      - guides/audit.md
      - guides/verify.md
      - guides/definition.md
  - Reference:
      - definitions.md
      - reference/explanations.md
      - reference/classifiers.md
      - reference/fitted-models.md
      - reference/audit.md
      - reference/claims.md
      - reference/predicates.md
      - reference/queries.md
      - reference/rules.md
      - reference/files.md
      - reference/saved-format.md
      - reference/api.md
      - reference/command-line.md
  - About:
      - performance.md
      - reference/paper.md
      - changelog.md
      - architecture.md

not_in_nav: /source/
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's own fonts come from another host
  features: [navigation.sections, navigation.footer, search.highlight]
  palette:
    primary: blue grey
    accent: indigo
extra_css: [site.css]

hooks: [docs/source_pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            extensions: [docs/api_page.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 90
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - attr_list  # before mkdocs-click, whose headings then name the whole command
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
