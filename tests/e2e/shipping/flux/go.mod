// `make gitops` copies this module and lets `go mod tidy` fill in the rest.
module fluxapply

go 1.26

require (
	github.com/fluxcd/cli-utils v1.3.0
	github.com/fluxcd/pkg/ssa v0.78.0
	k8s.io/client-go v0.37.0
	sigs.k8s.io/controller-runtime v0.25.0
)
