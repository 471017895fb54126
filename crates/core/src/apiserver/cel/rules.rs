//! What can be wrong with a CEL rule, and what a rule can find wrong with an object.

crate::finding::rules! {
    ENTRY_INVALID: "cel-entry-invalid", Error,
        "An entry of `x-kubernetes-validations` has a field that the server refuses.",
        "`rule` is required. `message` is one line, and is required when the rule has several. \
         `reason` is one of four fixed words. `fieldPath` names an existing field below the rule, \
         as in `.limits['a.b']`. `optionalOldSelf` is only for rules that use `oldSelf`.";
    SYNTAX_INVALID: "cel-syntax-invalid", Error,
        "A CEL expression does not parse.",
        "The server refuses the CRD. The finding shows where reading stopped. Inside a CEL string \
         a backslash starts an escape, so write regular expressions as raw strings: `r'\\d+'`.";
    NAME_UNKNOWN: "cel-name-unknown", Error,
        "A CEL expression names a field, variable or function that does not exist.",
        "Rules see the JSON names of the schema, with `-`, `.` and `/` escaped as `__dash__`, \
         `__dot__` and `__slash__`. They cannot see fields without a type, or any root metadata \
         but `name` and `generateName`. Which functions exist depends on `--kube-version`.";
    TYPE_MISMATCH: "cel-type-mismatch", Error,
        "A CEL expression combines values of the wrong types, or gives the wrong type.",
        "CEL converts nothing by itself: use `int()`, `double()` or `string()`. Objects at two \
         paths have two types, even if their schemas are equal. A rule must give a bool and a \
         `messageExpression` a string.";
    LITERAL_INVALID: "cel-literal-invalid", Error,
        "A constant in a CEL expression can never work.",
        "The server checks constant regular expressions, durations, timestamps, conversions and \
         format strings when the CRD is written. Durations have no unit above `h`, and regular \
         expressions are RE2, without lookaround.";
    OLD_SELF_UNAVAILABLE: "cel-old-self-unavailable", Error,
        "A rule uses `oldSelf` inside a list whose items cannot be paired with their old selves.",
        "Only a list with `x-kubernetes-list-type: map` has keys to pair items by. Make it one, \
         or move the rule up to the list.";
    COST_EXCEEDED: "cel-cost-exceeded", Error,
        "The estimated cost of a rule is over the server's limit of 10,000,000.",
        "The server multiplies the worst case of the expression by the number of times it can \
         occur. It assumes that a list, map or string without a bound fills a 3 MiB request. Add \
         the `maxItems`, `maxProperties` and `maxLength` that the finding names.";
    TOTAL_COST_EXCEEDED: "cel-total-cost-exceeded", Error,
        "The estimated costs of a version's rules add up to more than 100,000,000.",
        "Each rule may be within its own limit and the CRD is still refused. Tighten the bounds \
         around the costliest rules, which the finding lists.";
    NOT_CHECKED: "cel-not-checked", Warning,
        "crdsmith cannot tell what the server would make of a rule.",
        "The rule neither passed nor failed; the finding says why. Ask a cluster with \
         `kubectl apply --dry-run=server`. A command that has no cluster to ask fails on this, \
         unless `--rule` or `lint.rules` gives it a level.";
    RULE_FAILED: "cel-rule-failed", Error,
        "An object breaks a rule in `x-kubernetes-validations`.",
        "The message is the CRD's own. Rules that use `oldSelf` run only on updates, so give \
         `--old`, unless they set `optionalOldSelf`.";
    RULE_ERROR: "cel-rule-error", Error,
        "A rule cannot be evaluated on an object, so the server refuses the object.",
        "Most often the rule reads an optional field that is absent. Set the field, or guard the \
         rule with `has(self.field)` or `self.?field.orValue(...)`.";
    RULE_FORGIVEN: "cel-rule-forgiven", Warning,
        "An update leaves a value as it was that breaks a rule.",
        "From Kubernetes 1.30 the server lets an unchanged value through with a warning. The next \
         edit of that value has to satisfy the rule.";
    RUNTIME_COST_EXCEEDED: "cel-runtime-cost-exceeded", Error,
        "Evaluating the rules on an object costs more than the server allows.",
        "One evaluation may cost 1,000,000, and all of an object's 10,000,000. The server refuses \
         the object and runs no further rule. Shorten the lists that the rule loops over.";
}
