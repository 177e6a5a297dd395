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
      - Install and upgrade: install.md
      - Tutorial: tutorial.md
      - Your own data: own-data.md
      - Reading files: reading.md
      - Running a model: running.md
      - Is it chaotic?: lyapunov.md
      - How far to trust a model: trust.md
      - Stimuli and control parameters: inputs.md
      - Many channels: many-channels.md
      - Heartbeats and sunspots: real-recordings.md
      - The evidence fit: evidence-fit.md
      - Quick teacher forcing: teacher-forcing.md
      - Fine-tuning: fine-tuning.md
      - Scoring the dynamics: dynamics.md
      - Benchmark: benchmark.md
  - The paper's study:
      - Results: results.md
      - Method: method.md
      - Running a study: configuration.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - Config keys: config/README.md
      - Tables: tables.md
      - File formats: file-formats.md
      - Glossary: glossary.md
  - Develop:
      - Architecture: architecture.md
      - Performance: performance.md

hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [src, config/README.md]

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
