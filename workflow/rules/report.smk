# Publishing each result, and the index of them all.


use rule step as publish with:
    input:
        dag.needed,
    output:
        dag.record("[a-z0-9_]+", "publish"),
    localrule: True


onsuccess:
    dag.finish()


onerror:
    dag.finish()
