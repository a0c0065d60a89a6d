site_name: optrank
site_description: Write an optimization model once, run it on any solver, and get a checked answer.
theme:
  name: readthedocs
  highlightjs: false
nav:
  - Tutorial: index.md
  - Modeling:
      - Writing a formulation: modeling.md
      - Swapping solvers: solvers.md
      - Coming from Pyomo: pyomo.md
      - Comparison studies: studies.md
  - The two methods:
      - Ranking by AUC: ranking.md
      - Clustering categories: categories.md
      - Reproducing the papers: papers.md
  - Without Python:
      - The command line: command-line.md
      - Files: files.md
      - Pictures: pictures.md
  - Reference:
      - API: api.md
      - Benchmarks: benchmarks.md
      - Adding a backend: backends.md
      - Architecture: architecture.md
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
