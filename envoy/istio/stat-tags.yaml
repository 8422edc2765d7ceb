# Values for istiod's chart. This list replaces the mesh config's, so add any tags that it has.
meshConfig:
  defaultConfig:
    extraStatTags:
      - workload
      - filter
      - role
      - mode
      - version
      - endpoint
      - reason
      - dependency
      - outcome
      - mechanism
      - kind
      - owner
      - hops
      - layers
