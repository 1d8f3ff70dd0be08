# Snakemake applies this profile by itself, and its keys beat those of --profile.
# So it holds only what is right on every machine.
keep-going: true
scheduler: greedy
show-failed-logs: true
# The workflow takes a lock that dies with its process, where Snakemake's would outlive a kill.
nolock: true
# A job is whole if it has its record, so one that outlived a killed run need not run again.
ignore-incomplete: true
# A job's code, settings and files are hashed into its record, and the rules turn a change into a
# date. Snakemake's other triggers could only add needless re-runs, as after moving the folder.
rerun-triggers: [mtime]
