//! What is reported about RBAC and webhook markers, beside the rules that all markers share.

crdsmith_core::finding::rules! {
    VERB_UNKNOWN: "verb-unknown", Warning,
        "An RBAC or webhook marker has a verb that Kubernetes does not know.",
        "The server stores a role with any verb, and a mistyped one grants nothing. It refuses a \
         webhook with such a verb. Verbs are separated by `;`, and not quoted together.";
    RESOURCE_UNKNOWN: "resource-unknown", Warning,
        "A marker names a group, version or resource that does not exist, so it matches nothing.",
        "Resources are lower-case plurals, and a group has no version in it. crdsmith knows \
         Kubernetes' own groups and those of the config's CRDs. It reports another group only if \
         that is malformed, or seems to stand for one of these.";
    STATUS_NOT_WRITABLE: "status-not-writable", Warning,
        "No generated role may write the status of a kind that has a status subresource.",
        "The right to update an object does not cover its status. Grant `update` or `patch` on \
         `<plural>/status`. If another controller writes it, switch this off for that CRD under \
         `lint.overrides`.";
    MARKER_REFUSED: "marker-refused", Warning,
        "The API server would refuse the role or webhook that a marker gives.",
        "It is written all the same, as controller-gen writes it, since a later patch may \
         complete it. A webhook is held to the server's whole validation. Correct the marker.";
    MARKERS_WITHOUT_OUTPUT: "markers-without-output", Warning,
        "A package has RBAC or webhook markers that no output reads.",
        "They change no file. Add an `rbac` or `webhooks` output, or list the package under the \
         `packages` of one. If another config reads them, switch this off under `lint.rules`.";
    MARKERS_ABSENT: "markers-absent", Warning,
        "An `rbac` or `webhooks` output finds no marker.",
        "As with controller-gen, no file is written. A file that is left from earlier markers is \
         an orphan. Add markers, correct `packages`, or remove the output.";
    ROLE_NOT_EXPRESSIBLE: "role-not-expressible", Error,
        "`crdsmith markers` cannot give markers for a part of a role.",
        "The role aggregates others, or one of its rules is malformed. The markers that were \
         printed lack that part.";
}
