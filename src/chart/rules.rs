//! What `chart check` reports.

crdsmith_core::finding::rules! {
    VALUE_NOT_DELIVERED: "value-not-delivered", Error,
        "A chart value does not arrive whole in a workload that a probe names.",
        "crdsmith rendered the chart with a recognisable value and did not find all of it in the \
         workload. The template may not use the value, may use another path, or may copy only \
         some of its keys. `toYaml` passes a value on whole.";
    VALUE_REFUSED: "value-refused", Error,
        "The chart does not render when a probe's value is set.",
        "The chart's schema or templates expect another shape than the values type or \
         Kubernetes has for this value. Fix the chart, or give the probe a `sample`.";
    EMPTY_KEY_RENDERED: "empty-key-rendered", Error,
        "With an empty default, a probed field is rendered as null or empty.",
        "An empty key makes Helm the owner of the field, so each upgrade undoes what others set \
         there. Wrap the key in `{{- with ... }}`.";
    REQUIRED_ITEM_MISSING: "required-item-missing", Error,
        "A workload lacks an item that the chart's `require` lists.",
        "With the chart's default values, the list in this workload has no item with those keys \
         and values. Add it to the template, or list the workload under `except`.";
    WORKLOAD_NOT_FOUND: "workload-not-found", Error,
        "A probe or requirement names a workload that the chart does not render.",
        "A check that looks at nothing would always pass. Correct the kind or name, or switch \
         the workload on under the chart's `values`.";
    CHART_CRD_STALE: "chart-crd-stale", Error,
        "The chart ships a CRD whose schema differs from the fresh one.",
        "The API server drops every field that the installed CRD lacks. Make the chart's copy an \
         output of the config, and run `crdsmith generate`.";
    CHART_CRD_MISSING: "chart-crd-missing", Error,
        "A chart lacks one of the config's CRDs.",
        "The chart ships other CRDs of the config, so its users would miss this kind. It is only \
         a warning where no chart ships any, where the chart has the file and does not render \
         it, or where the output's `kinds` leave it out. For a \
         CRD that is installed apart, switch it off under `lint.overrides`.";
    CHART_CRD_NOT_KEPT: "chart-crd-not-kept", Warning,
        "A CRD under `templates/` lacks `helm.sh/resource-policy: keep`.",
        "Helm deletes the CRD, and every object of its kind, when the release is uninstalled, \
         when a value switches the CRD off, and when a later chart moves it elsewhere. An output \
         with `template: {keep: false}` says that this is intended.";
    CHART_CRD_MOVED: "chart-crd-moved", Error,
        "A CRD entered or left `templates/`, and the upgrade deletes it or fails.",
        "Helm deletes a CRD that leaves `templates/`, with all its objects, unless the installed \
         one has `helm.sh/resource-policy: keep`. It refuses to take over a CRD that was \
         installed from `crds/`. The chart is compared with the config's `released`, or else \
         with the merge base.";
    OBJECT_BEFORE_CRD: "object-before-crd", Error,
        "A chart has a custom resource in the same release as its templated CRD.",
        "Helm looks up the kind of every object before it creates any, so the first install \
         fails. That holds for a CRD in a subchart's `templates/` too. Ship the CRD in `crds/` \
         or in a chart of its own, or make the object a `post-install` hook.";
    CHART_ROLE_LACKS_RIGHT: "chart-role-lacks-right", Error,
        "The roles that the charts render lack a right that an RBAC marker or the `operator` needs.",
        "The operator is then refused in every cluster that installs the chart. Add the rule, or \
         make the chart's role an `rbac` output. It is only a warning if a chart binds a role \
         that it does not render.";
    CONVERSION_SERVICE_MISSING: "conversion-service-missing", Error,
        "No Service of the charts leads to the `operator`'s conversion webhook.",
        "Once a CRD has a second version, every request that needs conversion fails. A release \
         with one version needs the Service too, since it converts after a rollback. Add a \
         `service` output whose `selector` has the labels of the operator's pods.";
    KEY_RENDERED_TWICE: "key-rendered-twice", Error,
        "A template writes the same key twice into one map.",
        "Helm installs the later value alone, and kustomize and Flux refuse the manifest. Write \
         the key once, and put the chart's own entries and the user's under it.";
    OBJECT_RENDERED_TWICE: "object-rendered-twice", Error,
        "A release has two objects of the same kind, namespace and name.",
        "Helm 3 fails to install it, and Helm 4 keeps only one of the two. Names that `trunc` \
         cuts to the same text are a common cause.";
    SELECTOR_INVALID: "selector-invalid", Error,
        "A selector has an invalid label, or a workload's selector misses its own pods.",
        "The API server refuses the object. A label's value has at most 63 letters, digits, `-`, \
         `_` and `.`, so a version such as `1.0+build` needs `replace`.";
    VALUE_UNQUOTED: "value-unquoted", Error,
        "A template writes a string without quotes, and it arrives as a boolean or number.",
        "The API server refuses the object. Text such as \"true\" or \"1\" is common in labels, \
         tolerations and environment variables. Use `quote` or `toYaml`.";
    RELEASE_TOO_LARGE: "release-too-large", Error,
        "The release does not fit into the Secret in which Helm stores it.",
        "Helm keeps the chart's files and all that it renders in one Secret of 1 MiB, compressed. \
         A CRD under `templates/` is in there twice, one under `crds/` once, and one under a \
         subchart's `crds/` not at all. The size is an estimate, so the last 5% are a warning.";
    VALUES_SCHEMA_CLOSED: "values-schema-closed", Warning,
        "The values schema refuses what a parent chart gives its subcharts.",
        "Helm hands every chart's `global` to each subchart, and a dependency's `condition` is \
         one of its values. It is an error if a chart nearby depends on this one.";
    VALUES_TABLE_UNMARKED: "values-table-unmarked", Error,
        "The file for the values table lacks the two comments that frame it.",
        "Put `<!-- crdsmith:values -->` and `<!-- /crdsmith:values -->` on lines of their own \
         where the table belongs. Everything outside them stays yours.";
}
