# A benchmark trains small models and labels their samples by rule; a case screens the user's.


use rule step as rods_train with:
    output:
        dag.record("rods", "train"),


# Calibrates the thresholds, and scores Euler's test samples with every detector.
use rule step as rods_detect with:
    input:
        dag.made_by("train"),
    output:
        dag.record("rods", "detect"),


use rule step as rods_sweep with:
    input:
        dag.made_by("train", "detect"),
    output:
        dag.record("rods", "sweep"),


use rule step as rods_sample with:
    input:
        dag.made_by("train", "detect"),
    output:
        dag.record("rods", "sample"),


use rule step as rods_claims with:
    input:
        dag.needed,
    output:
        dag.record("rods", "claims"),


# Only where a case's input is training data.
use rule step as rods_learn with:
    output:
        dag.record("rods", "learn"),


use rule step as rods_screen with:
    input:
        dag.made_by("learn"),
    output:
        dag.record("rods", "screen"),


use rule step as rods_correct with:
    input:
        dag.made_by("learn", "screen"),
    output:
        dag.record("rods", "correct"),


use rule step as rods_deliver with:
    input:
        dag.needed,
    output:
        dag.record("rods", "deliver"),


use rule step as rods_plot with:
    input:
        dag.needed,
    output:
        dag.record("rods", "plot"),
