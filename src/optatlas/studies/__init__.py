"""The studies: each one's keys, jobs, tables, verdicts and charts."""
