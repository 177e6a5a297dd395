site_name: palrnn
site_description: Learn a chaotic system from a noisy recording, and know how far to trust the model.
use_directory_urls: false  # So that the pages also open straight from the disk.

# The site asks nothing of other hosts: no web fonts, no repository widget, and formulas are text.
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette: {primary: blue grey, accent: blue}

nav:
  - Getting started: index.md
  - Use it:
      - Worked examples: tutorial.md
      - Reading files: reading.md
      - Fitting a model: fitting.md
      - What the instrument adds: sensor.md
      - Running a model: running.md
      - Explaining a model: explaining.md
      - How far to trust a model: trust.md
      - Benchmarks: benchmark.md
  - The paper's study:
      - Results: results.md
      - Method: method.md
      - Running a study: configuration.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - File formats: file-formats.md
      - Config keys: config/README.md
      - A study's tables: workflow/tables.md
      - Architecture: architecture.md
      - Changelog: CHANGELOG.md

hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [src, config/README.md, workflow/tables.md, CHANGELOG.md]

validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members: false
            separate_signature: true
            docstring_section_style: list
