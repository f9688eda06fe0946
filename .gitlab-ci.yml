stages: [check, build, deploy]

# One pipeline for a change: the merge request's, once there is one.
workflow:
  rules:
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always

variables:
  NODE_VERSION: '24'

.node:
  stage: check
  # Not the slim image: the sandbox needs git.
  image: node:$NODE_VERSION
  interruptible: true
  before_script:
    - npm ci

.released:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH || $CI_COMMIT_TAG

lint:
  extends: .node
  script: npm run lint

types:
  extends: .node
  script: npm run types

test:
  extends: .node
  parallel:
    matrix:
      - NODE_VERSION: ['20', '24']
  script: npx vitest run --project quick --coverage --reporter=default --reporter=junit --outputFile.junit=reports/junit.xml
  coverage: '/^Lines\s*:\s*\d+(?:\.\d+)?%/'
  artifacts:
    when: always
    reports:
      junit: reports/junit.xml
      coverage_report:
        coverage_format: cobertura
        path: coverage/cobertura-coverage.xml

audit:
  extends: .node
  before_script: []
  script: npm audit --omit=dev --audit-level=high

sbom:
  extends: .node
  before_script: []
  script: npm sbom --omit=dev --package-lock-only --sbom-format=cyclonedx > gl-sbom-npm.cdx.json
  artifacts:
    paths: [gl-sbom-npm.cdx.json]
    reports:
      cyclonedx: gl-sbom-npm.cdx.json

# Makes a project in a scratch group of a real GitLab, runs the tools in it, and deletes it.
# Set the variables LIVE_GITLAB_GROUP and LIVE_GITLAB_TOKEN (masked), and LIVE_GITLAB_URL for another instance.
live:
  extends: .node
  needs: []
  interruptible: false
  when: manual
  allow_failure: true
  script: LIVE_GITLAB_URL="${LIVE_GITLAB_URL:-$CI_SERVER_URL}" npm run test:live

build-image:
  extends: .released
  stage: build
  image:
    name: moby/buildkit:rootless
    entrypoint: ['']
  variables:
    BUILDKITD_FLAGS: --oci-worker-no-process-sandbox
  script:
    - mkdir -p ~/.docker
    - >
      printf '{"auths":{"%s":{"username":"%s","password":"%s"}}}'
      "$CI_REGISTRY" "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" > ~/.docker/config.json
    - >
      buildctl-daemonless.sh build --frontend dockerfile.v0 --local context=. --local dockerfile=.
      --output "type=image,name=$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA,push=true"

# Set KUBE_CONTEXT to an agent's context (group/project:agent), or KUBECONFIG as a file variable.
deploy:
  extends: .released
  stage: deploy
  when: manual
  image: alpine:3
  environment: production
  resource_group: production
  script:
    - apk add --no-cache kubectl kustomize
    - cd k8s/overlays/production
    - kustomize edit set image "gitlab-mcp=$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA"
    - kubectl --context "$KUBE_CONTEXT" apply --kustomize .
    - kubectl --context "$KUBE_CONTEXT" --namespace gitlab-mcp rollout status deployment/gitlab-mcp --timeout 10m
