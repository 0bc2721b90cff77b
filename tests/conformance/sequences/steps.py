"""A seed's sequence of requests. It depends on nothing that a server answers."""

from dataclasses import dataclass, field
from random import Random

from tests.conformance.sequences.objects import TIME, some
from tests.conformance.sequences.themes import PODS, THEMES

LENGTH = 25
SELECTORS = ["a=x", "a", "!b", "a in (x,y),b!=x"]
MISTAKES = {
    "name": ["", "$ns-other"],
    "namespace": ["", "other"],
    "uid": ["", "other"],
    "resourceVersion": ["", "0", "1", "x"],
    "generation": [7, -1],
    "generateName": ["a-", "A"],
    "creationTimestamp": [TIME, "x"],
    "deletionTimestamp": [TIME],
    "deletionGracePeriodSeconds": [0, 5],
    "labels": [{"a": None}, {"a": 1}, []],
    "finalizers": [["a.io/x", "a.io/x"], ["orphan", "foregroundDeletion"], [None]],
    "managedFields": [[{"manager": "x"}], [{}, {}]],
    "selfLink": ["x"],
}


@dataclass
class Step:
    verb: str
    """`create`, `get`, `pages`, `put`, `edit`, `delete`, `post`, or a type of patch."""
    path: str
    body: object = None
    query: dict = field(default_factory=dict)


@dataclass
class Sequence:
    theme: str
    steps: list
    watched: str
    watch_query: dict


def sequence(seed):
    rng = Random(seed)
    theme = list(THEMES)[seed % len(THEMES)]
    resources = THEMES[theme]
    is_namespaced = resources[0].namespaced
    names = [name if is_namespaced else f"$ns-{name}" for name in "aaaaab"]
    steps = [create(rng, resource, names[0]) for resource in resources if rng.random() < 0.7]
    makers = ON_OBJECTS + [pages, delete_all] * is_namespaced + [bind, evict] * (3 if PODS in resources else 0)
    steps += [rng.choice(makers)(rng, rng.choice(resources), rng.choice(names)) for _ in range(LENGTH)]
    steps += [Step("get", resource.path) for resource in dict.fromkeys(resources) if is_namespaced]
    scope = {} if is_namespaced else {"fieldSelector": f"metadata.name={names[0]}"}
    return Sequence(theme, steps, resources[0].path, scope | some(rng, labelSelector=rng.choice(SELECTORS)))


def options(rng):
    checks = some(rng, 0.1, dryRun="All", fieldValidation=rng.choice(["Strict", "Ignore"]))
    return {"fieldManager": rng.choice(["one", "two", "three"]), **checks}


def thin(rng, value, keep=0.75):
    """A random part of a value, whose list items keep their keys."""
    if isinstance(value, list):
        return [thin(rng, item, 0.9) for item in value]
    if not isinstance(value, dict):
        return value
    keys = ("apiVersion", "kind", "metadata", "name", "uid", "type", "port", "containerPort", "selector", "matchLabels")
    return {key: thin(rng, item, keep) for key, item in value.items() if key in keys or rng.random() < keep}


def target(rng, resource, name):
    """A path, and a whole body for it."""
    subresource = rng.choice(resource.subresources) if resource.subresources and rng.random() < 0.35 else ""
    if subresource == "scale":
        head = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": name}}
        body = {**head, "spec": some(rng, 0.9, replicas=rng.randint(0, 3))}
    else:
        body = resource.make(rng, name, with_status=bool(subresource) or rng.random() < 0.1)
    body |= some(rng, 0.03, unknown=1)
    return f"{resource.path}/{name}/{subresource}".rstrip("/"), body


def as_patch(rng, body):
    patch = {key: thin(rng, value, 0.6) for key, value in body.items() if key not in ("apiVersion", "kind")}
    for part in patch.values():
        for key in part if isinstance(part, dict) else ():
            if key != "name" and rng.random() < 0.12:
                part[key] = None
    patch["metadata"] |= some(rng, 0.15, finalizers=None)
    return patch


def create(rng, resource, name):
    return Step("create", resource.path, resource.make(rng, name, rng.random() < 0.2), options(rng))


def get(rng, resource, name):
    return Step("get", target(rng, resource, name)[0])


def pages(rng, resource, name):
    filters = some(rng, labelSelector=rng.choice(SELECTORS), fieldSelector=f"metadata.name!={name}")
    return Step("pages", resource.path, query={"limit": 1, **filters})


def put(rng, resource, name):
    path, body = target(rng, resource, name)
    body["metadata"] |= some(rng, 0.1, resourceVersion="1", managedFields=rng.choice([[], [{}]]))
    return Step("put", path, body, options(rng))


def edit(rng, resource, name):
    path, body = target(rng, resource, name)
    return Step("edit", path, as_patch(rng, body), options(rng))


def merge(rng, resource, name):
    path, body = target(rng, resource, name)
    return Step("merge", path, as_patch(rng, body), options(rng))


def strategic(rng, resource, name):
    path, body = target(rng, resource, name)
    patch = as_patch(rng, body)
    add_directives(rng, patch)
    return Step("strategic", path, patch, options(rng))


def add_directives(rng, patch):
    for key, value in list(patch.items()):
        if isinstance(value, dict):
            add_directives(rng, value)
            if key in ("labels", "data", "securityContext") and rng.random() < 0.2:
                value["$patch"] = rng.choice(["replace", "delete"])
            elif key == "strategy" and rng.random() < 0.5:
                value["$retainKeys"] = list(value)
        elif key == "finalizers" and value and rng.random() < 0.4:
            patch["$deleteFromPrimitiveList/finalizers"] = patch.pop(key)
        elif key in ("containers", "env", "volumes") and value:
            add_list_directives(rng, patch, key)


def add_list_directives(rng, patch, key):
    items, draw = patch[key], rng.random()
    for item in items:
        add_directives(rng, item)
    if draw < 0.2:
        items[0] = {"name": items[0]["name"], "$patch": "delete"}
    elif draw < 0.3:
        items.append({"$patch": "replace"})
    elif draw < 0.6:
        patch[f"$setElementOrder/{key}"] = [{"name": item["name"]} for item in items]
        del items[rng.randrange(len(items))]


def json_patch(rng, resource, name):
    path, body = target(rng, resource, name)
    places = list(pointers({key: body[key] for key in body if key not in ("apiVersion", "kind")}))
    places = [(pointer, value) for pointer, value in places if pointer.count("/") > 1 and pointer != "/metadata/name"]
    verbs = ["add", "add", "replace", "remove", "test"]
    chosen = rng.sample(places, min(len(places), rng.randint(1, 2)))
    return Step("json", path, [{"op": rng.choice(verbs), "path": at, "value": to} for at, to in chosen], options(rng))


def pointers(value, prefix=""):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield f"{prefix}/{key}", item
        if isinstance(item, (dict, list)):
            yield from pointers(item, f"{prefix}/{key}")


def apply(rng, resource, name):
    path, body = target(rng, resource, name)
    if resource.kind == "Widget" and path.endswith("/scale"):  # Kubernetes 1.34.3 fails this with an error 500.
        return apply(rng, resource, name)
    return Step("apply", path, thin(rng, body, rng.choice([1, 1, 0.7])), options(rng) | some(rng, force="true"))


def delete_options(rng):
    policy = rng.choice(["Background", "Background", "Foreground", "Orphan"])
    usual = some(rng, 0.3, propagationPolicy=policy, gracePeriodSeconds=rng.choice([0, 0, 20, 90]))
    return usual | some(rng, 0.07, dryRun=["All"], preconditions={"uid": "other"}, orphanDependents=rng.random() < 0.5)


def delete(rng, resource, name):
    return Step("delete", f"{resource.path}/{name}", delete_options(rng))


def delete_all(rng, resource, name):
    return Step("delete", resource.path, delete_options(rng), {"labelSelector": rng.choice(SELECTORS)})


def mistake(rng, resource, name):
    """A write with a wrong value somewhere in its metadata or its query."""
    step = rng.choice([create, put, edit, merge, strategic, apply])(rng, resource, name)
    if rng.random() < 0.3:
        step.query |= rng.choice(
            [{"dryRun": "true"}, {"fieldValidation": "x"}, {"force": "false"}, {"fieldManager": ""}]
        )
    elif rng.random() < 0.2:
        step.body[rng.choice(["metadata", "spec", "kind"])] = rng.choice([None, 1, [], {}])
    else:
        key = rng.choice(list(MISTAKES))
        if step.verb == "apply" and key.startswith("deletion"):  # The real server would create a deleted object.
            return step
        step.body["metadata"][key] = rng.choice([None, True, {}, *MISTAKES[key]])
    return step


def bind(rng, resource, name):
    metadata = {"name": name, **some(rng, 0.2, annotations={"a": "bound"})}
    body = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": "node-2"}}
    return Step("post", f"{PODS.path}/{name}/binding", body, some(rng, 0.1, dryRun="All"))


def evict(rng, resource, name):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    body |= some(rng, deleteOptions=some(rng, 0.3, gracePeriodSeconds=rng.choice([0, 20]), dryRun=["All"]))
    return Step("post", f"{PODS.path}/{name}/eviction", body)


ON_OBJECTS = [get, put, json_patch, delete, *[create, edit, merge, strategic, mistake] * 2, *[apply] * 6]
