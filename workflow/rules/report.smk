# Publishing each result, and the index of them all.


use rule step as publish with:
    input:
        dag.needed,
    output:
        dag.record("[a-z0-9_]+", "publish"),


dag.keep_light_rules_local(workflow, rules)


onstart:
    dag.start(workflow)


onsuccess:
    dag.finish()


onerror:
    dag.finish()
