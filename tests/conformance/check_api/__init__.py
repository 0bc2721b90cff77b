"""Compare an API server with answers that were recorded from kube-apiserver.

    python -m tests.conformance.check_api check  tests/conformance/cases/api.yaml    # starts `python -m harness serve`
    python -m tests.conformance.check_api record tests/conformance/cases/api.yaml --kubeconfig F    # after any edit

The server must be on loopback, with no scheduler, controllers or node agents. The file holds
`cases: {family: {title: [step, ...]}}`. A case runs in a fresh namespace, `$ns`, and stops at its first difference.

    get, post, put, delete       the request; its target is `plural[/name[/subresource]]` or an absolute path
    create, apply; edit          POST or apply the kind's `template` (or `body`); GET, change, PUT
    merge, strategic, jsonpatch  PATCH with that content type
    watch, read                  open a watch and read it; with `as`, keep it for `read`
    body, raw, set               JSON body; literal body; `{path: value}` edits, where null removes
    query, headers, by           parameters; headers; field manager
    as: a                        save the answer, for `$a.metadata.uid` in later steps
    see                          paths to compare; suffixes are `==a`, `~regex`, `|present`, `|count` and `|sorted`
    eventually, skip             retry where the real server acts late; leave out an automatic comparison

The HTTP code, an error's reason, a 422's causes and a watch's events are always compared.
"""
