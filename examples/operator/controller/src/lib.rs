//! What the example's controller may do. A real operator has each marker beside the code that needs
//! it; this one has no code, since its image is a placeholder.

// Reconciling.
// +kubebuilder:rbac:groups=core.k8sgpt.ai,resources=k8sgpts,verbs=get;list;watch
// +kubebuilder:rbac:groups=core.k8sgpt.ai,resources=k8sgpts/status,verbs=patch
// +kubebuilder:rbac:groups=operator.openstack.org,resources=openstacks,verbs=get;list;watch
// +kubebuilder:rbac:groups=operator.openstack.org,resources=openstacks/status,verbs=patch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create

// Leader election, only in the release's namespace.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update,namespace=system
