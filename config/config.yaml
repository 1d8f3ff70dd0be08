# An optatlas config. Paths start at the working folder or, failing that, beside this file.
# `optatlas list` shows the studies, and `optatlas list STUDY` a study's keys.

# smoke (seconds), quick (about a minute a study), standard or paper. It scales benchmarks only.
size: quick

# cpu, cuda or auto. Only cuda asks a cluster for a GPU.
device: auto

# The benchmarks to run. Without this key: all of them, or none when there are cases.
# benchmarks: [auctions]

# Inputs that rules of your own make, so that they need not exist yet.
# upstream: [bids.txt]

# Changes to a benchmark's settings.
# settings:
#   auctions:
#     seeds: [0, 1, 2, 3, 4]
#     extra_methods: [my_method.py:my_menu]

# Runs on your own files: study, then a name of your choice, then its keys.
# cases:
#   auctions:
#     spring: {input: bids.txt, menu_size: 64}

# Several values of a key, for a benchmark (auctions) or a case (auctions/spring).
# sweeps:
#   auctions/spring: {steps: [300, 1000]}

# A name that keeps this config's benchmarks beside others of their size.
# name: wide
