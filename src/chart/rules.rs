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
    VALUES_TABLE_UNMARKED: "values-table-unmarked", Error,
        "The file for the values table lacks the two comments that frame it.",
        "Put `<!-- crdsmith:values -->` and `<!-- /crdsmith:values -->` on lines of their own \
         where the table belongs. Everything outside them stays yours.";
}
