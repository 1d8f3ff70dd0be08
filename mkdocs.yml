site_name: optatlas
strict: true
use_directory_urls: false  # so that the site opens from its folder, with no server
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the web
  navigation_depth: 2
hooks: [manual/hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            merge_init_into_class: true
            members_order: source
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
# manual/hooks.py fills the empty sections.
nav:
  - index.md
  - Getting started:
      - install.md
      - tutorials/paper.md
      - tutorials/workflow.md
  - Studies: []
  - Using it:
      - configuration.md
      - comparing.md
      - own-method.md
      - files.md
      - formats.md
      - reruns.md
      - cluster.md
      - training.md
  - Results: [scoreboard.md, certificates.md, speed.md]
  - Keys: []
  - Reference: [python.md]
  - For maintainers:
      - architecture.md
      - adding-a-study.md
