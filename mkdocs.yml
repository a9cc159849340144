site_name: slopewise
site_description: Regression that predicts, explains itself and says what is wrong.
strict: true

theme:
  name: readthedocs
  highlightjs: false

nav:
  - index.md
  - output.md
  - findings.md
  - options.md
  - files.md
  - explore.md
  - predicting.md
  - report.md
  - model-file.md
  - scale.md
  - gpu.md
  - migrating.md
  - how-it-works.md
  - benchmarks.md
  - api.md

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            filters: ["!^_"]
