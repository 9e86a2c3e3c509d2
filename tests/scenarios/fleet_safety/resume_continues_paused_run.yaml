about: A run that was paused before its first write continues on resume, with no sweep.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events: [pause: all, upgrade: { to: "1.34" }, { at: 3h, resume: all }]
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      noWriteBefore: 3h
      noWriteAfter: 3h 10m
