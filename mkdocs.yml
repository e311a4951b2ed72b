site_name: opsrt
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
hooks: [tools/manual.py]
nav:
  - Home: index.md
  - Guides:
      - calling-ops.md
      - writing-an-op.md
      - op-libraries.md
      - testing-ops.md
      - graphs.md
      - preprocessing.md
      - importing-models.md
      - exporting-models.md
      - tensor-files.md
      - dask.md
      - pytorch.md
      - command-line.md
      - coming-from.md
  - Look-up:
      - reference.md
      - gallery.md
      - limits.md
      - performance.md
      - benchmark-tables.md
      - architecture.md
      - changelog.md
