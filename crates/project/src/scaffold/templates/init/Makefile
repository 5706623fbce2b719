VERSION ?= 0.0.1
IMAGE_TAG_BASE ?= @DOMAIN@/@PROJECT@
IMG ?= $(IMAGE_TAG_BASE):$(VERSION)
# For docker-buildx. Each platform but this machine's needs a static rolecall at bin/rolecall-OS-ARCH.
PLATFORMS ?= linux/arm64,linux/amd64
# More for `rolecall build`, such as `--base IMAGE` when the roles start other programs.
BUILD_FLAGS ?=

ROLECALL ?= rolecall
KUBECTL ?= kubectl

comma := ,
this_platform = $(shell uname -s | tr A-Z a-z)/$(shell uname -m | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/)
binary_for = $(if $(filter $(this_platform),$1),$(shell command -v $(ROLECALL)),bin/rolecall-$(subst /,-,$1))

.PHONY: help test install uninstall run docker-build docker-push docker-buildx deploy undeploy

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

test: ## Check the project, then run its tests on a throwaway control plane
	$(ROLECALL) check
	$(ROLECALL) test

install: ## Put the CRDs into the current cluster
	$(KUBECTL) apply -k config/crd

uninstall: ## Take the CRDs, and so all their resources, out of the current cluster
	$(KUBECTL) delete -k config/crd

run: ## Run the operator here, against the current cluster
	ANSIBLE_GATHERING=explicit $(ROLECALL) run

docker-build: ## Write the image to bin/image.tar
	$(ROLECALL) build --tag $(IMG) --output bin/image.tar $(BUILD_FLAGS)

docker-push: ## Build the image and push it
	$(ROLECALL) build --tag $(IMG) --push $(BUILD_FLAGS)

docker-buildx: ## Build the image for all PLATFORMS and push it
	$(ROLECALL) build --tag $(IMG) --push $(BUILD_FLAGS) \
	  $(foreach platform,$(subst $(comma), ,$(PLATFORMS)),--binary $(platform)=$(call binary_for,$(platform)))

deploy: bin/kustomize ## Run the operator in the current cluster, from IMG
	sed 's|newName: .*|newName: $(IMG)|' config/manager/kustomization.yaml > bin/kustomization.yaml
	mv bin/kustomization.yaml config/manager/kustomization.yaml
	$(KUBECTL) apply -k config/default

undeploy: ## Remove the operator and its CRDs from the current cluster
	$(KUBECTL) delete --ignore-not-found -k config/default

# For scripts that call `bin/kustomize build DIR`: kubectl has that built in.
bin/kustomize:
	@mkdir -p bin
	@printf '%s\n' '#!/bin/sh' '[ "$$1" = build ] || { echo "usage: $$0 build DIR" >&2; exit 2; }' \
	  'shift' 'exec $(KUBECTL) kustomize "$$@"' > $@
	@chmod +x $@
