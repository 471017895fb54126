// Command fluxapply applies the manifests on stdin with the library, and under the field manager,
// of Flux's kustomize-controller.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func main() {
	if err := reconcile(os.Getenv("KUBECONFIG")); err != nil {
		log.Fatal(err)
	}
}

func reconcile(kubeconfig string) error {
	manifests, err := utils.ReadObjects(os.Stdin)
	if err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	poller := polling.NewStatusPoller(cluster, cluster.RESTMapper(), polling.Options{})
	owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
	options := ssa.DefaultApplyOptions()
	options.WaitInterval = 100 * time.Millisecond
	_, err = ssa.NewResourceManager(cluster, poller, owner).ApplyAllStaged(context.Background(), manifests, options)
	return err
}
