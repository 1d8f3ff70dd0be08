# A benchmark checks the theory, sweeps steps and compares hooks; a case advises, then sweeps.


use rule step as error_feedback_theory with:
    output:
        dag.record("error_feedback", "theory"),


use rule step as error_feedback_practice with:
    output:
        dag.record("error_feedback", "practice"),


use rule step as error_feedback_hooks with:
    output:
        dag.record("error_feedback", "hooks"),


use rule step as error_feedback_advise with:
    output:
        dag.record("error_feedback", "advise"),


use rule step as error_feedback_sweep with:
    input:
        dag.made_by("advise"),
    output:
        dag.record("error_feedback", "sweep"),


use rule step as error_feedback_claims with:
    input:
        dag.needed,
    output:
        dag.record("error_feedback", "claims"),


use rule step as error_feedback_deliver with:
    input:
        dag.needed,
    output:
        dag.record("error_feedback", "deliver"),


use rule step as error_feedback_plot with:
    input:
        dag.needed,
    output:
        dag.record("error_feedback", "plot"),
