openapi: 3.0.3
info:
  title: Kuntur
  version: "1"
  description: |
    What `kuntur web` serves. Every call but the one for this document needs `Authorization: Bearer TOKEN`.
    A stream ends with `error` when its token expires.
    Text that is not UTF-8 has U+FFFD in place of its bad bytes.
    A field that is not required is left out when it has no value. Later versions may add fields.
servers:
  - url: /api/v1
security:
  - token: []
paths:
  /openapi.yaml:
    get:
      summary: This document
      security: []
      responses:
        "200": {description: OK, content: {application/yaml: {schema: {type: object}}}}
  /pool:
    get:
      summary: The pool at a glance, and who the caller is
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /samples:
    get:
      summary: The queue over time, since the schedd started
      parameters:
        - {name: span_seconds, in: query, description: How far back, schema: {type: integer, minimum: 1, maximum: 604800, default: 3600}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Samples"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /changes:
    get:
      summary: Hear that something has changed
      description: |
        Server-sent events, at most one a second. The first comes at once. Each is named `change`, and its data is a Change.
        The stream outlasts the pool. One also comes every 15 seconds, since machines come and go unannounced.
        They come less often while the caller's questions take long to answer.
      responses:
        "200": {description: OK, content: {text/event-stream: {schema: {$ref: "#/components/schemas/Change"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /batches:
    get:
      summary: Jobs grouped as condor_q groups them, the latest first
      description: Those in the queue, and the last thousand that have finished. A restart of the schedd keeps those of about 200 clusters.
      parameters:
        - {$ref: "#/components/parameters/owner"}
        - {name: finished, in: query, description: "Only those that have finished, or only those that have not", schema: {type: boolean}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/after"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Batches"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /batches/{id}:
    get:
      summary: One batch
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /jobs:
    get:
      summary: Jobs in the queue, in the order of their ids
      parameters: &query
        - {name: ids, in: query, description: "Jobs or clusters, such as 12.3,14", schema: {type: string}}
        - {name: batch, in: query, description: The id of a batch, schema: {type: integer}}
        - {$ref: "#/components/parameters/owner"}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: constraint, in: query, description: A ClassAd expression, schema: {type: string}}
        - {name: attributes, in: query, description: "Names with commas between, or * for all. They come in each job's `ad`", schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/after"}
      responses: &jobs
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      summary: Submit jobs, all or none
      parameters:
        - name: Idempotency-Key
          in: header
          description: If the caller has ever queued jobs with this key, the answer names those, and no more are queued.
          schema: {type: string, maxLength: 200}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Description"}}}}
      responses:
        "200": {description: The jobs are on disk, content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /history:
    get:
      summary: Jobs that have left the queue, the latest to leave first
      parameters: *query
      responses: *jobs
  /jobs/{id}:
    get:
      summary: One job, in the queue or the history
      parameters:
        - {$ref: "#/components/parameters/job"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/JobDetail"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /jobs/{id}/why:
    get:
      summary: What `kuntur why` says of a job, a cluster, a DAG or one of its nodes
      parameters:
        - {$ref: "#/components/parameters/job"}
        - {name: node, in: query, description: A node of the DAG that the job runs, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /jobs/{id}/output:
    get:
      summary: The end of a job's standard output or error
      description: |
        With `follow`, the answer is server-sent events: `output`, whose data is an Output, for the end and then for each
        addition; and last `end`, when the job is not running, or `error`, whose data is a Failure.
      parameters:
        - {$ref: "#/components/parameters/job"}
        - {name: stream, in: query, schema: {type: string, enum: [stdout, stderr], default: stdout}}
        - {name: bytes, in: query, description: How much of the end, schema: {type: integer, minimum: 1, maximum: 1048576, default: 65536}}
        - {name: follow, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {$ref: "#/components/schemas/Output"}}
            text/event-stream: {schema: {$ref: "#/components/schemas/Output"}}
        default: {$ref: "#/components/responses/Failure"}
  /jobs/{id}/dag:
    get:
      summary: The graph of the DAG that a job runs, or has run
      description: A graph with more nodes than `limit` has groups in their place.
      parameters:
        - {$ref: "#/components/parameters/job"}
        - {name: group, in: query, description: "The id of a group, for the graph of its nodes alone", schema: {type: string}}
        - {name: limit, in: query, description: The most vertices, schema: {type: integer, minimum: 10, maximum: 1000, default: 150}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /actions:
    post:
      summary: Hold, release, remove or otherwise act on jobs
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Action"}}}}
      responses:
        "200": {description: What was changed is on disk, content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /events:
    get:
      summary: The events of some jobs, until all have ended
      description: |
        Server-sent events: `event`, whose data is an Event; and last `end`, or `error`, whose data is a Failure.
        What happened before the call, while the schedd was away, or while the reader was far behind, comes as a recap.
      parameters:
        - {name: ids, in: query, required: true, description: "Jobs or clusters, such as 12.3,14", schema: {type: string}}
      responses:
        "200": {description: OK, content: {text/event-stream: {schema: {$ref: "#/components/schemas/Event"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /machines:
    get:
      summary: The pool's machines by name, sleeping ones too, and its fleets of pilots
      parameters:
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/after"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Machines"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /shares:
    get:
      summary: What each user and each group has of the pool
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Shares"}}}}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The server's own token, which acts as the user who started it, or one from condor_token_create.
  parameters:
    job: {name: id, in: path, required: true, description: "Such as 12.3. A cluster stands for its first job, except in /why", schema: {type: string}}
    owner: {name: owner, in: query, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    after: {name: after, in: query, description: The `next` of the page before, schema: {type: string}}
  responses:
    Failure:
      description: 400 invalid, 401 no_token, 403 denied, 404 not_found, 409 wrong_state, 429 busy, 500 failed or 503 unavailable
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [kind, message]
          properties:
            kind: {type: string, enum: [invalid, no_token, denied, not_found, wrong_state, busy, failed, unavailable]}
            message: {type: string, description: "The cause, and the remedy where the pool gave them as one sentence"}
            remedy: {type: string}
            problems:
              description: The mistakes in a submit description
              type: array
              items:
                type: object
                required: [message]
                properties: {line: {type: integer}, message: {type: string}, remedy: {type: string}}
    State: {type: string, enum: [idle, running, removed, completed, held, transferring_output, suspended]}
    Counts:
      description: Jobs in the queue. Those that are suspended or transfer their output count as running.
      type: object
      required: [idle, running, held]
      properties: {idle: {type: integer}, running: {type: integer}, held: {type: integer}}
    Share:
      description: How much there is of a resource, and how much of it jobs have
      type: object
      required: [used, total]
      properties: {used: {type: number}, total: {type: number}}
    Pool:
      type: object
      required: [user, schedd, version, asked_at, jobs, mine]
      properties:
        user: {type: string, description: The owner that the pool takes the caller for}
        schedd: {type: string}
        version: {type: string, description: The server's}
        asked_at: {type: string, format: date-time}
        jobs: {$ref: "#/components/schemas/Counts"}
        mine: {$ref: "#/components/schemas/Counts"}
        capacity:
          description: Of the machines that are awake. Left out if the manager does not answer.
          type: object
          required: [machines, asleep, cpus, memory_mib, gpus]
          properties:
            machines: {type: integer}
            asleep: {type: integer}
            cpus: {$ref: "#/components/schemas/Share"}
            memory_mib: {$ref: "#/components/schemas/Share"}
            gpus: {$ref: "#/components/schemas/Share"}
    Samples:
      type: object
      required: [step_seconds, samples]
      properties:
        step_seconds: {type: integer}
        samples:
          description: The oldest first, with no gaps, and at most 360. The last is still being filled.
          type: array
          items:
            type: object
            required: [began_at, idle, running, held, done, failed]
            properties:
              began_at: {type: string, format: date-time}
              idle: {type: integer, description: "At its end, as are running and held"}
              running: {type: integer}
              held: {type: integer}
              done: {type: integer, description: Jobs that succeeded during it}
              failed: {type: integer, description: Jobs that failed or were removed during it}
    Change:
      type: object
      required: [up]
      properties:
        up: {type: boolean, description: Whether the schedd answers}
        message: {type: string, description: Why it does not}
    Batches:
      type: object
      required: [batches, total]
      properties:
        batches: {type: array, items: {$ref: "#/components/schemas/Batch"}}
        total: {type: integer, description: On all pages}
        next: {type: string}
    Batch:
      description: For a DAG, total, done, failed and removed count nodes, and the rest count jobs. A routed job's copy is in no batch.
      type: object
      required: [id, name, owner, dag, submitted_at, total, done, failed, removed, idle, running, held]
      properties:
        id: {type: integer, description: "Its first cluster. For a DAG, ID.0 is the job that runs it"}
        name: {type: string}
        owner: {type: string}
        dag: {type: boolean}
        submitted_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, description: When its last job left the queue}
        total: {type: integer}
        done: {type: integer, description: Those that succeeded}
        failed: {type: integer}
        removed: {type: integer}
        idle: {type: integer, description: With those that are not made yet}
        running: {type: integer}
        held: {type: integer}
        left_seconds: {type: integer, description: "An estimate from its pace of late, if it has one"}
    Ad:
      description: 'As condor_q -json prints it: an expression is the string "/Expr(TEXT)/"'
      type: object
      additionalProperties: true
    Jobs:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: string, description: Left out on the last page}
    Job:
      type: object
      required: [id, owner, state, command, submitted_at, entered_at]
      properties:
        id: {type: string}
        owner: {type: string}
        state: {$ref: "#/components/schemas/State"}
        command: {type: string, description: "With its arguments, quoted as for a shell"}
        submitted_at: {type: string, format: date-time}
        entered_at: {type: string, format: date-time, description: When it entered its state}
        started_at: {type: string, format: date-time, description: When its latest run began}
        machine: {type: string, description: Of its latest run}
        exit_code: {type: integer}
        exit_signal: {type: integer}
        reason: {type: string, description: Why it is held or was removed}
        runs_dag: {type: boolean}
        dag: {type: string, description: The job that runs the DAG of which it is a node}
        node: {type: string}
        ad: {$ref: "#/components/schemas/Ad"}
    JobDetail:
      type: object
      required: [job, in_queue, timeline, usage]
      properties:
        job: {$ref: "#/components/schemas/Job"}
        in_queue: {type: boolean}
        batch: {type: integer, description: "The id of its batch, while that is listed"}
        timeline:
          description: In the order of time. It is made from the ad, which knows only the first and the latest of a job's runs.
          type: array
          items:
            type: object
            required: [happened_at, what]
            properties:
              happened_at: {type: string, format: date-time}
              what: {type: string, enum: [submitted, started, executing, evicted, held, released, suspended, transferring_output, completed, removed]}
              detail: {type: string}
        usage:
          type: array
          items:
            type: object
            required: [resource, unit]
            properties:
              resource: {type: string, enum: [cpus, memory, disk, gpus, time]}
              unit: {type: string, enum: [cores, MiB, devices, seconds]}
              requested: {type: number}
              used: {type: number, description: "The peak of memory and disk, and the mean of cpus"}
    Why:
      type: object
      required: [total, groups]
      properties:
        total: {type: integer, description: How many jobs the id names}
        groups:
          description: The jobs by cause, the commonest first
          type: array
          items:
            type: object
            required: [count, jobs, cause, summary, evidence, commands]
            properties:
              count: {type: integer}
              jobs: {type: array, items: {type: string}, description: A few of them}
              cause: {type: string, description: A short name}
              summary: {type: string}
              evidence: {type: array, items: {type: string}}
              remedy: {type: string}
              commands: {type: array, items: {type: string}, description: "Lines for a shell, to be run in order"}
    Output:
      type: object
      required: [text]
      properties:
        text: {type: string}
        skipped_bytes: {type: integer, description: How much before it was left out}
        note: {type: string, description: "Why there is none, such as that the job has not started"}
    NodeCounts:
      description: Nodes by state. A node whose PRE or POST script runs counts as running; a futile one has a failed ancestor.
      type: object
      required: [waiting, idle, running, held, done, failed, futile]
      properties:
        waiting: {type: integer}
        idle: {type: integer}
        running: {type: integer}
        held: {type: integer}
        done: {type: integer}
        failed: {type: integer}
        futile: {type: integer}
    Graph:
      type: object
      required: [name, nodes, counts, vertices, edges]
      properties:
        name: {type: string, description: Of the DAG's file or of the group}
        nodes: {type: integer}
        counts: {$ref: "#/components/schemas/NodeCounts"}
        vertices:
          description: By level
          type: array
          items:
            type: object
            required: [name, level, nodes, state, counts]
            properties:
              name: {type: string, description: "A node's, or for a group a pattern such as align_*"}
              level: {type: integer, description: "From 0, and above that of every vertex with an edge to it"}
              nodes: {type: integer}
              state: {type: string, enum: [failed, held, running, idle, waiting, futile, done], description: The first in this list that any of its nodes has}
              counts: {$ref: "#/components/schemas/NodeCounts"}
              group: {type: string, description: "For more than one node, the id with which to open it"}
              job: {type: string, description: "For one node that has been submitted, its latest job"}
              sub_dag: {type: boolean, description: That job runs a DAG}
        edges:
          description: Each is the index of a parent among the vertices, and that of its child
          type: array
          items: {type: array, minItems: 2, maxItems: 2, items: {type: integer}}
    Description:
      type: object
      required: [text]
      additionalProperties: false
      properties:
        text: {type: string, description: "A submit file. It needs no queue statement if there are items or a count"}
        items: {type: array, description: "The values of macros, item by item", items: {type: object, additionalProperties: {type: string}}}
        count: {type: integer, minimum: 0, description: "How many jobs, for each item if there are any"}
        dir: {type: string, description: "Where relative paths start, on the access point. With a pool's token it must be given; else it is where the server was started"}
    Submission:
      type: object
      required: [clusters, jobs, warnings]
      properties:
        clusters: {type: array, items: {type: integer}}
        jobs: {type: integer}
        warnings: {type: array, items: {type: string}}
    Action:
      description: It needs ids, a batch or a constraint. A constraint narrows either of the others. None that is given may be empty.
      type: object
      required: [action]
      additionalProperties: false
      properties:
        action: {type: string, enum: [hold, release, remove, force_remove, suspend, continue, vacate, vacate_fast]}
        ids: {type: array, items: {type: string}}
        batch: {type: integer, description: "The batch's own id, and not another of its clusters"}
        constraint: {type: string}
        reason: {type: string}
    Outcome:
      description: The selected jobs by result. If none was changed or already so, and some were refused, the answer is a Failure.
      type: object
      required: [changed, already, wrong_state, denied, not_found]
      properties:
        changed: {type: integer}
        already: {type: integer}
        wrong_state: {type: integer}
        denied: {type: integer}
        not_found: {type: integer}
    Event:
      type: object
      required: [job, happened_at, type, ad]
      properties:
        job: {type: string}
        happened_at: {type: string, format: date-time}
        type: {type: string, description: "As in a JSON event log, such as JobTerminatedEvent"}
        ad: {$ref: "#/components/schemas/Ad"}
    Machines:
      type: object
      required: [machines, total, fleets]
      properties:
        total: {type: integer}
        next: {type: string}
        machines:
          type: array
          items:
            type: object
            required: [name, state, platform, cpus, memory_mib, gpus, users]
            properties:
              name: {type: string}
              state: {type: string, enum: [idle, busy, draining, owner, asleep]}
              platform: {type: string}
              cpus: {$ref: "#/components/schemas/Share"}
              memory_mib: {$ref: "#/components/schemas/Share"}
              gpus: {$ref: "#/components/schemas/Share"}
              load: {type: number}
              pilot: {type: boolean, description: "It has a deadline, as a pilot does"}
              users: {type: object, description: The cores that each user has, additionalProperties: {type: integer}}
        fleets:
          type: array
          items:
            type: object
            required: [name, summary]
            properties: {name: {type: string}, summary: {type: string}, trouble: {type: string}}
    Shares:
      type: object
      required: [users, groups]
      properties:
        users:
          description: The best priority first
          type: array
          items:
            type: object
            required: [name, priority, factor, cores, core_hours, jobs]
            properties:
              name: {type: string}
              group: {type: string}
              priority: {type: number, description: The effective one. Lower is better}
              factor: {type: number}
              cores: {type: number, description: In use now}
              core_hours: {type: number}
              jobs: {$ref: "#/components/schemas/Counts"}
        groups:
          type: array
          items:
            type: object
            required: [name, quota, cores, requested, core_hours, surplus]
            properties:
              name: {type: string, description: With a dot after each group that it is in}
              quota: {type: number, description: In cores}
              cores: {type: number}
              requested: {type: number}
              core_hours: {type: number}
              surplus: {type: boolean, description: Whether it may go beyond its quota}
