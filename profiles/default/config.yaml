# Snakemake applies this profile by itself, and its keys beat those of --profile.
# So it holds only what is right on every machine.
rerun-incomplete: true
keep-going: true
scheduler: greedy
show-failed-logs: true
# A job's code, settings and inputs are hashed into its output's name. Snakemake's other
# triggers could only add needless re-runs, as after moving the folder.
rerun-triggers: [mtime]
