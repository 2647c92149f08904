openapi: 3.1.0
info:
  title: taskhub
  version: 0.1.0
  description: |
    Submit background tasks, follow them and fetch what they made.

    Send `Authorization: Bearer <key>`; the key names the tenant. `taskhub key create` makes one, and `taskhub dev` prints
    one. Paths work with and without a trailing slash. Every error has the shape `Error`.
paths:
  /api/charts:
    get:
      operationId: getCharts
      parameters:
      - in: query
        name: minutes
        schema:
          default: 60
          maximum: 1440
          minimum: 1
          type: integer
        description: How far back to go.
      - $ref: '#/components/parameters/tenant'
      tags:
      - charts
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChartPoints'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: How many tasks came and went in each minute, and how long they waited
        to start
  /api/dlq:
    get:
      operationId: listDeadLetters
      summary: List dead tasks, the latest death first
      parameters:
      - in: query
        name: cause
        schema:
          enum:
          - exception
          - timeout
          - crash
          - cancelled
          type: string
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: full
        schema:
          default: false
          type: boolean
        description: Add payloads and tracebacks, to at most 100 a page.
      - in: query
        name: group
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: ids
        schema:
          items:
            maxLength: 255
            minLength: 1
            type: string
          maxItems: 1000
          type: array
        description: Only these tasks.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - in: query
        name: queue
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: since
        schema:
          format: date-time
          type: string
        description: Died at or after this time.
      - in: query
        name: tenant
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: type
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: until
        schema:
          format: date-time
          type: string
        description: Died before this time.
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/{id}/replay:
    post:
      operationId: replayDeadLetter
      summary: Replay one dead task, with another payload if one is given
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPayload'
            example:
              payload:
                a: 1
                b: 2
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/export:
    get:
      operationId: exportDeadLetters
      summary: Export dead tasks as JSON Lines, with payloads and tracebacks
      parameters:
      - in: query
        name: cause
        schema:
          enum:
          - exception
          - timeout
          - crash
          - cancelled
          type: string
      - in: query
        name: group
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: ids
        schema:
          items:
            maxLength: 255
            minLength: 1
            type: string
          maxItems: 1000
          type: array
        description: Only these tasks.
      - in: query
        name: queue
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: since
        schema:
          format: date-time
          type: string
        description: Died at or after this time.
      - in: query
        name: tenant
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: type
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: until
        schema:
          format: date-time
          type: string
        description: Died before this time.
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/x-ndjson:
              schema:
                type: string
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/groups:
    get:
      operationId: listDeadGroups
      summary: Group dead tasks by type and error, the largest group first
      parameters:
      - in: query
        name: cause
        schema:
          enum:
          - exception
          - timeout
          - crash
          - cancelled
          type: string
      - in: query
        name: group
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: ids
        schema:
          items:
            maxLength: 255
            minLength: 1
            type: string
          maxItems: 1000
          type: array
        description: Only these tasks.
      - in: query
        name: limit
        schema:
          default: 100
          maximum: 200
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 1000000000
          minimum: 0
          type: integer
      - in: query
        name: queue
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: since
        schema:
          format: date-time
          type: string
        description: Died at or after this time.
      - in: query
        name: tenant
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: type
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: until
        schema:
          format: date-time
          type: string
        description: Died before this time.
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadGroups'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/jobs:
    get:
      operationId: listDeadLetterJobs
      summary: List replays and purges, the latest first
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - in: query
        name: status
        schema:
          enum:
          - running
          - finished
          - cancelled
          type: string
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterJobPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/jobs/{id}:
    get:
      operationId: getDeadLetterJob
      summary: See how far a replay or purge is
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterJob'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/jobs/{id}/cancel:
    post:
      operationId: cancelDeadLetterJob
      summary: Stop a replay or purge, leaving the rest of its tasks dead
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterJob'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/policies:
    get:
      operationId: listDeadLetterPolicies
      summary: List the policies in force
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterRules'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
    post:
      operationId: setDeadLetterPolicy
      summary: Set the policy of a type or a queue, for every tenant
      tags:
      - dead-letters
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDeadLetterRule'
            example:
              type: demo
              action: replay
              after: 10m
              rounds: 3
        required: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterRules'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
    delete:
      operationId: removeDeadLetterPolicy
      summary: Remove an operator's policy from a type or a queue
      parameters:
      - in: query
        name: queue
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: type
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - $ref: '#/components/parameters/tenant'
      tags:
      - dead-letters
      security:
      - key: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/dlq/purge:
    post:
      operationId: purgeDeadLetters
      summary: Delete dead tasks, with their history
      tags:
      - dead-letters
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeadLetterOrder'
            example:
              type: demo
              dryRun: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterReceipt'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/dlq/replay:
    post:
      operationId: replayDeadLetters
      summary: Run dead tasks again
      tags:
      - dead-letters
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeadLetterOrder'
            example:
              type: demo
              limit: 5
              rate: 100/s
              dryRun: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeadLetterReceipt'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/feed:
    get:
      operationId: listFeed
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - notifications
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotificationPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: List the notifications that had no URL, newest first
  /api/keys:
    get:
      operationId: listKeys
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - keys
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Keys, newest first, by their prefixes
    post:
      operationId: createKey
      tags:
      - keys
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
            example:
              label: billing service
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Make a key
      description: For operators, and for a tenant's people.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/keys/{prefix}:
    delete:
      operationId: revokeKey
      parameters:
      - in: path
        name: prefix
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - keys
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Revoke a key
      description: It stops working at once, and stays in the list.
  /api/keys/{prefix}/rotate:
    post:
      operationId: rotateKey
      parameters:
      - in: path
        name: prefix
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - keys
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rotation'
            example:
              graceSeconds: 3600
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Replace a key with a new one
      description: A tenant's key may rotate only itself.
  /api/me:
    get:
      operationId: getCaller
      tags:
      - tenants
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Identity'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Who is calling
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/messages:
    get:
      operationId: countMessages
      summary: Count the messages that wait to be sent, and those that were kept
      tags:
      - messages
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MessageCounts'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
    post:
      operationId: publishMessage
      summary: Publish a message to an exchange
      tags:
      - messages
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewMessage'
            example:
              exchange: orders
              body:
                color: red
              routingField: color
        required: true
      security:
      - key: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AcceptedMessage'
          description: Accepted
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/messages/grants:
    get:
      operationId: listGrants
      summary: List the exchanges that tenants may publish to
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GrantPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
    post:
      operationId: grantExchange
      summary: Let a tenant publish to an exchange
      tags:
      - messages
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewGrant'
            example:
              exchange: orders
        required: true
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Grant'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
    delete:
      operationId: revokeExchange
      summary: Take a grant back
      parameters:
      - in: query
        name: exchange
        schema:
          maxLength: 255
          minLength: 1
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/messages/kept:
    get:
      operationId: listKeptMessages
      summary: List kept messages, the latest first
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: exchange
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - in: query
        name: reason
        schema:
          enum:
          - unroutable
          - refused
          - invalid
          type: string
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeptMessageBriefPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/messages/kept/{id}:
    get:
      operationId: getKeptMessage
      summary: See a kept message, with its headers and body
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeptMessage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/messages/kept/purge:
    post:
      operationId: purgeKeptMessages
      summary: Delete kept messages
      tags:
      - messages
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeptOrder'
            example:
              reason: unroutable
              dryRun: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/messages/kept/retry:
    post:
      operationId: retryKeptMessages
      summary: Send kept messages on their way again
      tags:
      - messages
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeptOrder'
            example:
              reason: unroutable
              dryRun: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/messages/subscriptions:
    get:
      operationId: listSubscriptions
      summary: List subscriptions
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SubscriptionPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
    post:
      operationId: subscribe
      summary: Make a task of each message that reaches an exchange
      tags:
      - messages
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSubscription'
            example:
              type: word_count
              exchange: texts
              keys:
              - '#'
        required: true
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subscription'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/messages/subscriptions/{id}:
    delete:
      operationId: unsubscribe
      summary: End a subscription, once the messages that wait for it have become
        tasks
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - messages
      security:
      - key: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/queues:
    get:
      operationId: listQueues
      tags:
      - queues
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queues'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Queues, with their counts, limits and workers
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/queues/{name}:
    get:
      operationId: getQueue
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - queues
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Its counts, limits and workers
    patch:
      operationId: limitQueue
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - queues
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Limits'
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Change the limits that are given; null removes one
      description: For operators.
  /api/queues/{name}/pause:
    post:
      operationId: pauseQueue
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - queues
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start no more of these tasks
      description: Submits are still accepted, and running tasks finish. For operators.
  /api/queues/{name}/resume:
    post:
      operationId: resumeQueue
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - queues
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start these tasks again
      description: For operators.
  /api/results:
    get:
      operationId: listResults
      parameters:
      - in: query
        name: ids
        schema:
          minLength: 1
          type: string
        description: Up to 100 ids, with commas between them.
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Results'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: The status and result of each of several tasks, in the order asked
      description: An id of no task is left out.
  /api/schedules:
    get:
      operationId: listSchedules
      summary: List schedules, by name
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SchedulePage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
    post:
      operationId: createSchedule
      summary: Create a schedule
      tags:
      - schedules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSchedule'
            example:
              name: morning
              cron: 0 6 * * *
              task:
                type: add
                payload:
                  a: 1
                  b: 2
        required: true
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/schedules/{id}:
    get:
      operationId: getSchedule
      summary: See a schedule
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
    patch:
      operationId: changeSchedule
      summary: Change a schedule
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ScheduleChange'
            example:
              cron: 0 7 * * mon-fri
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
    delete:
      operationId: deleteSchedule
      summary: Delete a schedule
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/schedules/{id}/pause:
    post:
      operationId: pauseSchedule
      summary: Pause a schedule
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/schedules/{id}/resume:
    post:
      operationId: resumeSchedule
      summary: Resume a schedule, from its next time
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/schedules/{id}/run:
    post:
      operationId: runSchedule
      summary: Submit a schedule's task now
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - schedules
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
  /api/schedules/preview:
    post:
      operationId: previewSchedule
      summary: See when a cron expression or an interval would run
      tags:
      - schedules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SchedulePreview'
            example:
              cron: 30 2 * * *
              timezone: America/New_York
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NextRuns'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      description: Every policy is set here, so that a host's DRF defaults do not
        apply.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/stream:
    get:
      operationId: stream
      summary: Follow changes
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            text/event-stream:
              schema:
                type: string
          description: Events, until the client leaves.
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/summary:
    get:
      operationId: getSummary
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Summary'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: How many tasks are in each status
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/task-types:
    get:
      operationId: listTaskTypes
      tags:
      - task-types
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskTypes'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: The types that the caller may submit, each with the JSON Schema of
        its payload
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/task-types/{name}:
    get:
      operationId: getTaskType
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - task-types
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskType'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Its counts, limits and workers
    patch:
      operationId: limitTaskType
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - task-types
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Limits'
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskType'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Change the limits that are given; null removes one
      description: For operators.
  /api/task-types/{name}/pause:
    post:
      operationId: pauseTaskType
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - task-types
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskType'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start no more of these tasks
      description: Submits are still accepted, and running tasks finish. For operators.
  /api/task-types/{name}/resume:
    post:
      operationId: resumeTaskType
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - task-types
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskType'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start these tasks again
      description: For operators.
  /api/tasks:
    get:
      operationId: listTasks
      parameters:
      - in: query
        name: createdAfter
        schema:
          format: date-time
          type: string
        description: At or after this time.
      - in: query
        name: createdBefore
        schema:
          format: date-time
          type: string
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: idempotencyKey
        schema:
          minLength: 1
          type: string
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - in: query
        name: queue
        schema:
          maxLength: 200
          minLength: 1
          type: string
      - in: query
        name: status
        schema:
          examples:
          - queued
          type: string
        description: One status, or several with commas between them.
      - in: query
        name: type
        schema:
          maxLength: 255
          minLength: 1
          type: string
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskBriefPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: List tasks, newest first, without their payloads and results
    post:
      operationId: submitTask
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: The same as `idempotencyKey`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Submission'
            example:
              type: add
              payload:
                a: 1
                b: 2
        required: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RepeatedTask'
          description: OK
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SubmittedTask'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Submit a task
      description: A repeated idempotency key gives the first task, with 200.
  /api/tasks/{id}:
    get:
      operationId: getTask
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: A task, with its payload and result
    delete:
      operationId: deleteTask
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '204':
          description: No response body
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Delete a task that is not running, with its history
  /api/tasks/{id}/attempts:
    get:
      operationId: listAttempts
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Attempts'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Each attempt, with its traceback and what it logged
  /api/tasks/{id}/cancel:
    post:
      operationId: cancelTask
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Cancel a task
      description: A running one stays `running`, with `cancelRequested`, until its
        worker has stopped it.
  /api/tasks/{id}/events:
    get:
      operationId: listEvents
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Events'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: The task's audit log, oldest first
  /api/tasks/{id}/files:
    get:
      operationId: listFiles
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: path
        name: id
        schema:
          type: string
        required: true
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - files
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FilePage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: List a task's files
  /api/tasks/{id}/files/{name}:
    get:
      operationId: downloadFile
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - files
      security:
      - key: []
      responses:
        '200':
          content:
            '*/*':
              schema:
                type: string
                format: binary
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Download one of a task's files
  /api/tasks/{id}/result:
    get:
      operationId: getResult
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - in: query
        name: wait
        schema:
          default: 0
          minimum: 0
          type: number
        description: Seconds to wait for it to finish; cut to 60.
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Result'
          description: OK
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Result'
          description: Accepted
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: 'The result: 200 once the task has finished in any way, else 202'
  /api/tasks/{id}/retry:
    post:
      operationId: retryTask
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Run a dead, cancelled or expired task again, with a fresh retry budget
  /api/tasks/{id}/workflow:
    get:
      operationId: getTaskWorkflow
      parameters:
      - in: path
        name: id
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tasks
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Workflow'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: The steps of the chain, group or chord that this task is in, or the
        tasks tied to it by `dependsOn`
  /api/tasks/bulk:
    post:
      operationId: submitTasks
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BulkSubmission'
            example:
              tasks:
              - type: add
                payload:
                  a: 1
                  b: 2
        required: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipts'
          description: OK
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipts'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: 'Submit many tasks: all of them, or none'
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/tasks/cancel:
    post:
      operationId: cancelTasks
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Cancellation'
            example:
              type: add
              dryRun: true
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cancelled'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Cancel the waiting tasks that match
      description: Running ones are cancelled only if `status` names them.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/tenants:
    get:
      operationId: listTenants
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
        description: The `next` of the page before.
      - in: query
        name: limit
        schema:
          default: 50
          maximum: 500
          minimum: 1
          type: integer
      - in: query
        name: offset
        schema:
          default: 0
          maximum: 10000
          minimum: 0
          type: integer
        description: Rows to skip. For going further, use `cursor`.
      - $ref: '#/components/parameters/tenant'
      tags:
      - tenants
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantBriefPage'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '414':
          description: The server refuses so long an address, in plain text.
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Every tenant, for an operator; else the caller's own
    post:
      operationId: createTenant
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewTenant'
            example:
              name: acme
              rate: 600/m
              concurrency: 5
        required: true
      security:
      - key: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantDetail'
          description: Created
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Create a tenant
      description: For operators.
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/tenants/{name}:
    get:
      operationId: getTenant
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tenants
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantDetail'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: A tenant's limits, and how much of them it uses
    patch:
      operationId: limitTenant
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TenantLimits'
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantDetail'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Change the limits that are given; null removes one
      description: For operators.
  /api/tenants/{name}/pause:
    post:
      operationId: pauseTenant
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tenants
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantDetail'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start none of the tenant's tasks
      description: Submits are still accepted, and running tasks finish.
  /api/tenants/{name}/resume:
    post:
      operationId: resumeTenant
      parameters:
      - in: path
        name: name
        schema:
          type: string
        required: true
      - $ref: '#/components/parameters/tenant'
      tags:
      - tenants
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TenantDetail'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Start the tenant's tasks again
  /api/webhook-secret:
    get:
      operationId: getWebhookSecret
      tags:
      - notifications
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SigningSecret'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Get the secret that signs the tenant's notifications and callbacks
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/webhook-secret/rotate:
    post:
      operationId: rotateWebhookSecret
      tags:
      - notifications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SecretRotation'
            example:
              overlapSeconds: 86400
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SigningSecret'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '413':
          $ref: '#/components/responses/ContentTooLarge'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Replace the tenant's webhook secret
      parameters:
      - $ref: '#/components/parameters/tenant'
  /api/workers:
    get:
      operationId: listWorkers
      tags:
      - workers
      security:
      - key: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Workers'
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Live workers, with their load
      parameters:
      - $ref: '#/components/parameters/tenant'
  /health:
    get:
      operationId: getHealth
      tags:
      - health
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
          description: OK
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: The state of every part
      description: It is a 503 only when the database is away.
  /health/live:
    get:
      operationId: getLiveness
      tags:
      - health
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Probe'
          description: OK
      summary: The process answers
  /health/ready:
    get:
      operationId: getReadiness
      tags:
      - health
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Probe'
          description: OK
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Tasks can be accepted, which takes only the database
  /metrics:
    get:
      operationId: getMetrics
      tags:
      - metrics
      security:
      - key: []
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: OK
        '400':
          $ref: '#/components/responses/BadRequest'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/TooManyRequests'
        '503':
          $ref: '#/components/responses/ServiceUnavailable'
      summary: Prometheus metrics of the whole installation
      description: Takes an operator's key, or a key for metrics alone.
      parameters:
      - $ref: '#/components/parameters/tenant'
components:
  schemas:
    AcceptedMessage:
      properties:
        messageId:
          type: string
      required:
      - messageId
      title: AcceptedMessage
      type: object
    Attempt:
      properties:
        number:
          type: integer
        worker:
          type: string
        outcome:
          enum:
          - running
          - succeeded
          - replaced
          - failed
          type: string
        startedAt:
          format: date-time
          type: string
        finishedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        traceback:
          type: string
        log:
          type: string
      required:
      - number
      - worker
      - outcome
      - startedAt
      - finishedAt
      - error
      - traceback
      - log
      title: Attempt
      type: object
    Attempts:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Attempt'
          type: array
      required:
      - results
      title: Attempts
      type: object
    Backoff:
      additionalProperties: false
      description: Waits of `initial` seconds, growing by `multiplier` up to `max`,
        each varied by the fraction `jitter`.
      properties:
        initial:
          default: 1
          maximum: 31536000
          minimum: 0
          type: number
        multiplier:
          default: 2
          maximum: 100
          minimum: 1
          type: number
        max:
          anyOf:
          - maximum: 31536000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: 'Default: 600, or `initial` if longer.'
        jitter:
          default: 0.1
          maximum: 1
          minimum: 0
          type: number
      title: Backoff
      type: object
    BulkSubmission:
      properties:
        tasks:
          description: Up to 1,000.
          items:
            $ref: '#/components/schemas/Submission'
          minItems: 1
          type: array
      required:
      - tasks
      title: BulkSubmission
      type: object
    Cancellation:
      additionalProperties: false
      properties:
        status:
          anyOf:
          - examples:
            - queued
            type: string
          - type: 'null'
          default: null
          description: One status, or several with commas between them.
        type:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        queue:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
        idempotencyKey:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
        createdAfter:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: At or after this time.
        createdBefore:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
        dryRun:
          default: false
          description: Only count them.
          type: boolean
      title: Cancellation
      type: object
    Cancelled:
      properties:
        count:
          type: integer
        more:
          description: It stopped for time. Send the request again.
          type: boolean
      required:
      - count
      - more
      title: Cancelled
      type: object
    ChartPoint:
      properties:
        at:
          description: The start of the minute.
          format: date-time
          type: string
        submitted:
          type: integer
        retried:
          type: integer
        succeeded:
          type: integer
        dead:
          type: integer
        cancelled:
          type: integer
        expired:
          type: integer
        waitSeconds:
          anyOf:
          - type: number
          - type: 'null'
          description: The mean wait of the tasks that succeeded or died; null if
            none.
      required:
      - at
      - submitted
      - retried
      - succeeded
      - dead
      - cancelled
      - expired
      - waitSeconds
      title: ChartPoint
      type: object
    ChartPoints:
      properties:
        points:
          description: One for each minute, oldest first. The last is still under
            way.
          items:
            $ref: '#/components/schemas/ChartPoint'
          type: array
      required:
      - points
      title: ChartPoints
      type: object
    Count:
      properties:
        count:
          type: integer
      required:
      - count
      title: Count
      type: object
    DeadGroup:
      properties:
        group:
          type: string
        type:
          type: string
        cause:
          type: string
        count:
          type: integer
        firstSeen:
          format: date-time
          type: string
        lastSeen:
          format: date-time
          type: string
        taskId:
          description: The latest to die, whose error and traceback these are.
          type: string
        error:
          $ref: '#/components/schemas/Failure'
        traceback:
          type: string
      required:
      - group
      - type
      - cause
      - count
      - firstSeen
      - lastSeen
      - taskId
      - error
      - traceback
      title: DeadGroup
      type: object
    DeadGroups:
      properties:
        results:
          items:
            $ref: '#/components/schemas/DeadGroup'
          type: array
        more:
          description: There are further groups, at a higher `offset`.
          type: boolean
      required:
      - results
      - more
      title: DeadGroups
      type: object
    DeadLetter:
      properties:
        id:
          type: string
        type:
          type: string
        tenant:
          type: string
        queue:
          type: string
        priority:
          type: integer
        attempts:
          type: integer
        group:
          type: string
        error:
          $ref: '#/components/schemas/Failure'
        rounds:
          description: Replays by policy since a person last replayed it.
          type: integer
        createdAt:
          format: date-time
          type: string
        diedAt:
          format: date-time
          type: string
        payload:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: Only with `full`.
        traceback:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Only with `full`.
      required:
      - id
      - type
      - tenant
      - queue
      - priority
      - attempts
      - group
      - error
      - rounds
      - createdAt
      - diedAt
      title: DeadLetter
      type: object
    DeadLetterJob:
      properties:
        id:
          type: string
        action:
          enum:
          - replay
          - purge
          type: string
        status:
          enum:
          - running
          - finished
          - cancelled
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
        filters:
          additionalProperties: true
          type: object
        total:
          type: integer
        done:
          description: It ends below `total` if others replayed or purged some of
            the tasks first.
          type: integer
        rate:
          anyOf:
          - type: string
          - type: 'null'
        actor:
          type: string
        cancelledBy:
          anyOf:
          - type: string
          - type: 'null'
        createdAt:
          format: date-time
          type: string
        finishedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
      required:
      - id
      - action
      - status
      - tenant
      - filters
      - total
      - done
      - rate
      - actor
      - cancelledBy
      - createdAt
      - finishedAt
      title: DeadLetterJob
      type: object
    DeadLetterJobPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/DeadLetterJob'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: DeadLetterJobPage
      type: object
    DeadLetterOrder:
      additionalProperties: false
      description: Which dead tasks to take, how many, and how fast. With no filter,
        it takes all that the caller can see.
      properties:
        tenant:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        type:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        queue:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        group:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        cause:
          anyOf:
          - enum:
            - exception
            - timeout
            - crash
            - cancelled
            type: string
          - type: 'null'
          default: null
        since:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: Died at or after this time.
        until:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: Died before this time.
        ids:
          anyOf:
          - items:
              maxLength: 255
              minLength: 1
              type: string
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
          description: Only these tasks.
        dryRun:
          default: false
          description: Only count the tasks.
          type: boolean
        limit:
          anyOf:
          - maximum: 2147483647
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: Take at most this many, those that died first.
        rate:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: A pace, such as 100/s.
      title: DeadLetterOrder
      type: object
    DeadLetterPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/DeadLetter'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: DeadLetterPage
      type: object
    DeadLetterReceipt:
      properties:
        count:
          type: integer
        dryRun:
          type: boolean
        job:
          anyOf:
          - $ref: '#/components/schemas/DeadLetterJob'
          - type: 'null'
      required:
      - count
      - dryRun
      - job
      title: DeadLetterReceipt
      type: object
    DeadLetterRule:
      properties:
        kind:
          enum:
          - type
          - queue
          type: string
        name:
          type: string
        action:
          enum:
          - keep
          - expire
          - replay
          type: string
        after:
          anyOf:
          - type: number
          - type: 'null'
        rounds:
          type: integer
        declared:
          description: It comes from the type's code.
          type: boolean
      required:
      - kind
      - name
      - action
      - after
      - rounds
      - declared
      title: DeadLetterRule
      type: object
    DeadLetterRules:
      properties:
        results:
          items:
            $ref: '#/components/schemas/DeadLetterRule'
          type: array
      required:
      - results
      title: DeadLetterRules
      type: object
    Error:
      properties:
        timestamp:
          format: date-time
          type: string
        status:
          type: integer
        code:
          description: For programs, such as `invalid_input` or `rate_limited`.
          type: string
        error:
          description: The name of the HTTP status.
          type: string
        message:
          type: string
        fields:
          anyOf:
          - additionalProperties:
              items:
                type: string
              type: array
            type: object
          - type: 'null'
          default: null
          description: 'On a 400: each field''s problems.'
        retryAfterSeconds:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: On a 429 or 503.
        taskId:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: 'On an idempotency conflict: the first task.'
      required:
      - timestamp
      - status
      - code
      - error
      - message
      title: Error
      type: object
    Event:
      properties:
        event:
          type: string
        at:
          format: date-time
          type: string
        attempt:
          anyOf:
          - type: integer
          - type: 'null'
        worker:
          anyOf:
          - type: string
          - type: 'null'
        actor:
          anyOf:
          - type: string
          - type: 'null'
        detail:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
      required:
      - event
      - at
      - attempt
      - worker
      - actor
      - detail
      title: Event
      type: object
    Events:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Event'
          type: array
      required:
      - results
      title: Events
      type: object
    Failure:
      properties:
        cause:
          type: string
        type:
          type: string
        message:
          type: string
      required:
      - cause
      - type
      - message
      title: Failure
      type: object
    File:
      properties:
        name:
          type: string
        size:
          description: Bytes.
          type: integer
        contentType:
          type: string
        createdAt:
          format: date-time
          type: string
        url:
          description: The path that downloads it.
          type: string
      required:
      - name
      - size
      - contentType
      - createdAt
      - url
      title: File
      type: object
    FilePage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/File'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: FilePage
      type: object
    Grant:
      properties:
        tenant:
          type: string
        exchange:
          type: string
      required:
      - tenant
      - exchange
      title: Grant
      type: object
    GrantPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Grant'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: GrantPage
      type: object
    Health:
      properties:
        status:
          description: '`degraded`: tasks are accepted, but none can start.'
          enum:
          - ok
          - degraded
          type: string
        problems:
          items:
            type: string
          type: array
        version:
          type: string
        database:
          enum:
          - up
          - down
          - unknown
          type: string
        broker:
          enum:
          - up
          - down
          - unknown
          type: string
        dispatcher:
          enum:
          - up
          - down
          - unknown
          type: string
        workers:
          $ref: '#/components/schemas/WorkerTotals'
        waiting:
          anyOf:
          - type: integer
          - type: 'null'
          description: Over all tenants, so it is null unless an operator or a key
            for metrics asks.
        dead:
          anyOf:
          - type: integer
          - type: 'null'
          description: Over all tenants, so it is null unless an operator or a key
            for metrics asks.
        oldestWaitingSeconds:
          anyOf:
          - type: number
          - type: 'null'
          description: Over all tenants, so it is null unless an operator or a key
            for metrics asks.
      required:
      - status
      - problems
      - version
      - database
      - broker
      - dispatcher
      - workers
      - waiting
      - dead
      - oldestWaitingSeconds
      title: Health
      type: object
    Identity:
      properties:
        role:
          enum:
          - tenant
          - operator
          - metrics
          type: string
        actor:
          description: How the audit log names this caller.
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - role
      - actor
      - tenant
      title: Identity
      type: object
    KeptCount:
      properties:
        exchange:
          type: string
        reason:
          type: string
        count:
          type: integer
      required:
      - exchange
      - reason
      - count
      title: KeptCount
      type: object
    KeptMessage:
      properties:
        id:
          type: integer
        tenant:
          type: string
        reason:
          enum:
          - unroutable
          - refused
          - invalid
          type: string
        detail:
          type: string
        exchange:
          type: string
        routingKey:
          type: string
        messageId:
          anyOf:
          - type: string
          - type: 'null'
        contentType:
          anyOf:
          - type: string
          - type: 'null'
        type:
          anyOf:
          - type: string
          - type: 'null'
          description: For an incoming message, the task type that it was meant for.
        size:
          type: integer
        createdAt:
          format: date-time
          type: string
        headers:
          additionalProperties: true
          type: object
        body:
          type: string
        encoding:
          enum:
          - utf-8
          - base64
          type: string
        truncated:
          type: boolean
      required:
      - id
      - tenant
      - reason
      - detail
      - exchange
      - routingKey
      - messageId
      - contentType
      - type
      - size
      - createdAt
      - headers
      - body
      - encoding
      - truncated
      title: KeptMessage
      type: object
    KeptMessageBrief:
      properties:
        id:
          type: integer
        tenant:
          type: string
        reason:
          enum:
          - unroutable
          - refused
          - invalid
          type: string
        detail:
          type: string
        exchange:
          type: string
        routingKey:
          type: string
        messageId:
          anyOf:
          - type: string
          - type: 'null'
        contentType:
          anyOf:
          - type: string
          - type: 'null'
        type:
          anyOf:
          - type: string
          - type: 'null'
          description: For an incoming message, the task type that it was meant for.
        size:
          type: integer
        createdAt:
          format: date-time
          type: string
      required:
      - id
      - tenant
      - reason
      - detail
      - exchange
      - routingKey
      - messageId
      - contentType
      - type
      - size
      - createdAt
      title: KeptMessageBrief
      type: object
    KeptMessageBriefPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/KeptMessageBrief'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: KeptMessageBriefPage
      type: object
    KeptOrder:
      additionalProperties: false
      description: Which kept messages to take. With no filter, it takes all that
        the caller can see, up to the limit.
      properties:
        tenant:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        exchange:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        reason:
          anyOf:
          - enum:
            - unroutable
            - refused
            - invalid
            type: string
          - type: 'null'
          default: null
        ids:
          anyOf:
          - items:
              exclusiveMaximum: 9223372036854775808
              minimum: 0
              type: integer
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
        dryRun:
          default: false
          description: Only count the messages.
          type: boolean
        limit:
          default: 1000
          description: At most this many, the oldest.
          le: 10000
          maximum: 2147483647
          minimum: 1
          type: integer
      title: KeptOrder
      type: object
    Key:
      properties:
        prefix:
          description: The key's start, by which it is named.
          type: string
        role:
          enum:
          - tenant
          - operator
          - metrics
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
        label:
          type: string
        active:
          type: boolean
        createdAt:
          format: date-time
          type: string
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
      required:
      - prefix
      - role
      - tenant
      - label
      - active
      - createdAt
      - expiresAt
      title: Key
      type: object
    KeyPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Key'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: KeyPage
      type: object
    KeyRequest:
      additionalProperties: false
      properties:
        role:
          default: tenant
          enum:
          - tenant
          - operator
          - metrics
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: 'Default: the tenant that the caller acts as.'
        label:
          default: ''
          maxLength: 100
          type: string
      title: KeyRequest
      type: object
    Limits:
      additionalProperties: false
      properties:
        paused:
          default: false
          type: boolean
        concurrency:
          anyOf:
          - maximum: 2147483647
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The most tasks running at once, over all workers.
        startRate:
          anyOf:
          - maxLength: 32
            type: string
          - type: 'null'
          default: ''
          description: Starts, over all workers, such as 5/s.
      title: Limits
      type: object
    MessageCounts:
      properties:
        waiting:
          description: In the outbox, not yet confirmed by the broker.
          type: integer
        kept:
          items:
            $ref: '#/components/schemas/KeptCount'
          type: array
      required:
      - waiting
      - kept
      title: MessageCounts
      type: object
    NamedResult:
      properties:
        status:
          enum:
          - scheduled
          - queued
          - running
          - retrying
          - succeeded
          - dead
          - cancelled
          - expired
          type: string
        result: {}
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        id:
          type: string
      required:
      - status
      - result
      - error
      - id
      title: NamedResult
      type: object
    NewDeadLetterRule:
      additionalProperties: false
      description: A policy, for either a type or a queue.
      properties:
        action:
          enum:
          - keep
          - expire
          - replay
          type: string
        after:
          anyOf:
          - maximum: 31536000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Seconds since its death, or a span such as 10m.
        rounds:
          default: 3
          maximum: 100
          minimum: 1
          type: integer
        type:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        queue:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
      required:
      - action
      title: NewDeadLetterRule
      type: object
    NewGrant:
      additionalProperties: false
      description: It is for the tenant that the request acts as.
      properties:
        exchange:
          maxLength: 255
          minLength: 1
          type: string
      required:
      - exchange
      title: NewGrant
      type: object
    NewKey:
      properties:
        prefix:
          description: The key's start, by which it is named.
          type: string
        role:
          enum:
          - tenant
          - operator
          - metrics
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
        label:
          type: string
        active:
          type: boolean
        createdAt:
          format: date-time
          type: string
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        key:
          description: It is shown only this once.
          type: string
      required:
      - prefix
      - role
      - tenant
      - label
      - active
      - createdAt
      - expiresAt
      - key
      title: NewKey
      type: object
    NewMessage:
      additionalProperties: false
      properties:
        exchange:
          type: string
        body:
          description: A string is sent as text, and anything else as JSON.
        routingKey:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        routingField:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Take the routing key from this field of the body.
        routingHeader:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Take the routing key from this header.
        headers:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: Each is text, a number, true or false.
        messageId:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: 'Default: a new id.'
      required:
      - exchange
      - body
      title: NewMessage
      type: object
    NewPayload:
      additionalProperties: false
      properties:
        payload:
          default: null
          description: As at submit. A secret argument that is left masked stays.
      title: NewPayload
      type: object
    NewSchedule:
      additionalProperties: false
      description: It needs either `cron` or `every`.
      properties:
        cron:
          anyOf:
          - maxLength: 255
            type: string
          - type: 'null'
          default: null
          description: Five fields, such as `0 6 * * mon-fri`.
        every:
          anyOf:
          - maximum: 31536000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Seconds, or a span such as `5m`, in place of `cron`.
        timezone:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: 'The zone of `cron`. Default: UTC.'
        name:
          maxLength: 255
          minLength: 1
          type: string
        task:
          additionalProperties: true
          description: A submission, as for POST /api/tasks.
          type: object
        missed:
          default: once
          enum:
          - once
          - skip
          - all
          type: string
        overlap:
          default: allow
          enum:
          - allow
          - skip
          type: string
        paused:
          default: false
          type: boolean
      required:
      - name
      - task
      title: NewSchedule
      type: object
    NewSubscription:
      additionalProperties: false
      description: Its tasks belong to the tenant that the request acts as.
      properties:
        type:
          maxLength: 255
          minLength: 1
          type: string
        exchange:
          maxLength: 255
          minLength: 1
          type: string
        keys:
          default:
          - '#'
          description: Routing patterns. `#` takes all.
          items:
            type: string
          maxItems: 100
          minItems: 1
          type: array
        into:
          default: ''
          description: The parameter that takes the whole body.
          maxLength: 255
          type: string
      required:
      - type
      - exchange
      title: NewSubscription
      type: object
    NewTenant:
      additionalProperties: false
      properties:
        paused:
          default: false
          type: boolean
        concurrency:
          anyOf:
          - maximum: 2147483647
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The most tasks running at once, over all workers.
        startRate:
          anyOf:
          - maxLength: 32
            type: string
          - type: 'null'
          default: ''
          description: Starts, over all workers, such as 5/s.
        rate:
          anyOf:
          - maxLength: 32
            type: string
          - type: 'null'
          default: ''
          description: Submits over HTTP, such as 10/m.
        backlog:
          anyOf:
          - maximum: 2147483647
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The most tasks waiting, past which HTTP submits are refused.
        name:
          maxLength: 64
          minLength: 1
          type: string
      required:
      - name
      title: NewTenant
      type: object
    NextRuns:
      properties:
        nextRuns:
          items:
            format: date-time
            type: string
          type: array
      required:
      - nextRuns
      title: NextRuns
      type: object
    Notification:
      properties:
        taskId:
          type: string
        tenant:
          type: string
        createdAt:
          format: date-time
          type: string
        title:
          type: string
        message:
          type: string
        data: {}
      required:
      - taskId
      - tenant
      - createdAt
      - title
      - message
      - data
      title: Notification
      type: object
    NotificationPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Notification'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: NotificationPage
      type: object
    Probe:
      properties:
        status:
          const: ok
          type: string
      required:
      - status
      title: Probe
      type: object
    Queue:
      properties:
        name:
          type: string
        counts:
          additionalProperties:
            type: integer
          propertyNames:
            enum:
            - scheduled
            - queued
            - running
            - retrying
            - succeeded
            - dead
            - cancelled
            - expired
          type: object
        paused:
          type: boolean
        concurrency:
          anyOf:
          - type: integer
          - type: 'null'
        startRate:
          anyOf:
          - type: string
          - type: 'null'
        workers:
          description: How many live workers can take these tasks.
          type: integer
        waiting:
          type: integer
        slots:
          type: integer
        oldestWaitingSeconds:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - name
      - counts
      - paused
      - concurrency
      - startRate
      - workers
      - waiting
      - slots
      - oldestWaitingSeconds
      title: Queue
      type: object
    Queues:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Queue'
          type: array
      required:
      - results
      title: Queues
      type: object
    Receipt:
      properties:
        id:
          type: string
        deduplicated:
          type: boolean
      required:
      - id
      - deduplicated
      title: Receipt
      type: object
    Receipts:
      properties:
        tasks:
          items:
            $ref: '#/components/schemas/Receipt'
          type: array
      required:
      - tasks
      title: Receipts
      type: object
    RepeatedTask:
      anyOf:
      - $ref: '#/components/schemas/SubmittedTask'
      - $ref: '#/components/schemas/Receipt'
      description: The first task with this idempotency key; only its id if it has
        been deleted.
      title: RepeatedTask
    Result:
      properties:
        status:
          enum:
          - scheduled
          - queued
          - running
          - retrying
          - succeeded
          - dead
          - cancelled
          - expired
          type: string
        result: {}
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
      required:
      - status
      - result
      - error
      title: Result
      type: object
    Results:
      properties:
        results:
          items:
            $ref: '#/components/schemas/NamedResult'
          type: array
      required:
      - results
      title: Results
      type: object
    Rotation:
      additionalProperties: false
      properties:
        graceSeconds:
          default: 0
          description: How long the old key goes on working.
          maximum: 2592000
          minimum: 0
          type: number
      title: Rotation
      type: object
    Schedule:
      properties:
        nextRuns:
          items:
            format: date-time
            type: string
          type: array
        id:
          type: string
        name:
          type: string
        tenant:
          type: string
        cron:
          anyOf:
          - type: string
          - type: 'null'
        every:
          anyOf:
          - type: integer
          - type: 'null'
        timezone:
          type: string
        task:
          additionalProperties: true
          description: Lists leave out its payload.
          type: object
        missed:
          enum:
          - once
          - skip
          - all
          type: string
        overlap:
          enum:
          - allow
          - skip
          type: string
        paused:
          type: boolean
        declared:
          description: It comes from code, so here it can only be paused, resumed
            and run.
          type: boolean
        lastRunAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        lastTaskId:
          anyOf:
          - type: string
          - type: 'null'
        skipped:
          description: Runs left out because of overlap.
          type: integer
        error:
          anyOf:
          - type: string
          - type: 'null'
          description: Why its next run is overdue.
        createdAt:
          format: date-time
          type: string
      required:
      - nextRuns
      - id
      - name
      - tenant
      - cron
      - every
      - timezone
      - task
      - missed
      - overlap
      - paused
      - declared
      - lastRunAt
      - lastTaskId
      - skipped
      - error
      - createdAt
      title: Schedule
      type: object
    ScheduleChange:
      additionalProperties: false
      description: The fields to change.
      properties:
        cron:
          anyOf:
          - maxLength: 255
            type: string
          - type: 'null'
          default: null
          description: Five fields, such as `0 6 * * mon-fri`.
        every:
          anyOf:
          - maximum: 31536000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Seconds, or a span such as `5m`, in place of `cron`.
        timezone:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: 'The zone of `cron`. Default: UTC.'
        name:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
        task:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: A submission, as for POST /api/tasks.
        missed:
          default: once
          enum:
          - once
          - skip
          - all
          type: string
        overlap:
          default: allow
          enum:
          - allow
          - skip
          type: string
        paused:
          default: false
          type: boolean
      title: ScheduleChange
      type: object
    SchedulePage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Schedule'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: SchedulePage
      type: object
    SchedulePreview:
      additionalProperties: false
      properties:
        cron:
          anyOf:
          - maxLength: 255
            type: string
          - type: 'null'
          default: null
          description: Five fields, such as `0 6 * * mon-fri`.
        every:
          anyOf:
          - maximum: 31536000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Seconds, or a span such as `5m`, in place of `cron`.
        timezone:
          anyOf:
          - maxLength: 255
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: 'The zone of `cron`. Default: UTC.'
        count:
          default: 5
          maximum: 100
          minimum: 1
          type: integer
        after:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: 'Default: now.'
      title: SchedulePreview
      type: object
    SecretRotation:
      additionalProperties: false
      properties:
        overlapSeconds:
          default: 86400
          description: How long the old secret goes on signing.
          maximum: 2592000
          minimum: 0
          type: integer
      title: SecretRotation
      type: object
    SigningSecret:
      properties:
        tenant:
          type: string
        secret:
          description: For any Standard Webhooks library.
          type: string
        previousExpiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: Until then the secret before it signs too.
      required:
      - tenant
      - secret
      - previousExpiresAt
      title: SigningSecret
      type: object
    Submission:
      additionalProperties: false
      properties:
        type:
          maxLength: 255
          minLength: 1
          type: string
        payload:
          default: null
          description: The function's keyword arguments, or a value for its first
            one.
        priority:
          anyOf:
          - maximum: 10
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Higher runs first.
        maxRetries:
          anyOf:
          - minimum: 0
            type: integer
          - type: 'null'
          default: null
        backoff:
          anyOf:
          - $ref: '#/components/schemas/Backoff'
          - type: 'null'
          default: null
        timeout:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 31536000
            type: number
          - type: 'null'
          default: null
          description: Seconds. A tenant cannot exceed a time limit that the type
            declares.
        runAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
        delay:
          anyOf:
          - maximum: 3153600000
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: Seconds.
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: It is not started after this time.
        queue:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        idempotencyKey:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        dependsOn:
          anyOf:
          - items:
              type: string
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
          description: Ids of tasks that must succeed before it starts.
        callbackUrl:
          anyOf:
          - format: uri
            maxLength: 2083
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Gets a signed POST when the task finishes.
      required:
      - type
      title: Submission
      type: object
    SubmittedTask:
      properties:
        id:
          type: string
        type:
          type: string
        tenant:
          type: string
        queue:
          type: string
        status:
          enum:
          - scheduled
          - queued
          - running
          - retrying
          - succeeded
          - dead
          - cancelled
          - expired
          type: string
        priority:
          type: integer
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        attempts:
          type: integer
        maxRetries:
          anyOf:
          - type: integer
          - type: 'null'
        progress:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
        waitingOn:
          anyOf:
          - $ref: '#/components/schemas/WaitingOn'
          - type: 'null'
        cancelRequested:
          type: boolean
        idempotencyKey:
          anyOf:
          - type: string
          - type: 'null'
        worker:
          anyOf:
          - type: string
          - type: 'null'
        createdAt:
          format: date-time
          type: string
        runAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        startedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        finishedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        payload:
          additionalProperties: true
          type: object
        result: {}
        deduplicated:
          type: boolean
      required:
      - id
      - type
      - tenant
      - queue
      - status
      - priority
      - error
      - attempts
      - maxRetries
      - progress
      - waitingOn
      - cancelRequested
      - idempotencyKey
      - worker
      - createdAt
      - runAt
      - expiresAt
      - startedAt
      - finishedAt
      - payload
      - result
      - deduplicated
      title: SubmittedTask
      type: object
    Subscription:
      properties:
        id:
          type: integer
        tenant:
          type: string
        type:
          type: string
        exchange:
          type: string
        keys:
          items:
            type: string
          type: array
        into:
          anyOf:
          - type: string
          - type: 'null'
        queue:
          description: The broker's queue in which its messages wait.
          type: string
        status:
          enum:
          - pending
          - bound
          - refused
          - draining
          type: string
        error:
          anyOf:
          - type: string
          - type: 'null'
        declared:
          description: It comes from code, and can be changed only there.
          type: boolean
      required:
      - id
      - tenant
      - type
      - exchange
      - keys
      - into
      - queue
      - status
      - error
      - declared
      title: Subscription
      type: object
    SubscriptionPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Subscription'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: SubscriptionPage
      type: object
    Summary:
      properties:
        tenant:
          anyOf:
          - type: string
          - type: 'null'
          description: Null for all tenants together.
        counts:
          additionalProperties:
            type: integer
          propertyNames:
            enum:
            - scheduled
            - queued
            - running
            - retrying
            - succeeded
            - dead
            - cancelled
            - expired
          type: object
        total:
          type: integer
        waiting:
          type: integer
        oldestWaitingSeconds:
          anyOf:
          - type: number
          - type: 'null'
      required:
      - tenant
      - counts
      - total
      - waiting
      - oldestWaitingSeconds
      title: Summary
      type: object
    Task:
      properties:
        id:
          type: string
        type:
          type: string
        tenant:
          type: string
        queue:
          type: string
        status:
          enum:
          - scheduled
          - queued
          - running
          - retrying
          - succeeded
          - dead
          - cancelled
          - expired
          type: string
        priority:
          type: integer
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        attempts:
          type: integer
        maxRetries:
          anyOf:
          - type: integer
          - type: 'null'
        progress:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
        waitingOn:
          anyOf:
          - $ref: '#/components/schemas/WaitingOn'
          - type: 'null'
        cancelRequested:
          type: boolean
        idempotencyKey:
          anyOf:
          - type: string
          - type: 'null'
        worker:
          anyOf:
          - type: string
          - type: 'null'
        createdAt:
          format: date-time
          type: string
        runAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        startedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        finishedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        payload:
          additionalProperties: true
          type: object
        result: {}
      required:
      - id
      - type
      - tenant
      - queue
      - status
      - priority
      - error
      - attempts
      - maxRetries
      - progress
      - waitingOn
      - cancelRequested
      - idempotencyKey
      - worker
      - createdAt
      - runAt
      - expiresAt
      - startedAt
      - finishedAt
      - payload
      - result
      title: Task
      type: object
    TaskBrief:
      properties:
        id:
          type: string
        type:
          type: string
        tenant:
          type: string
        queue:
          type: string
        status:
          enum:
          - scheduled
          - queued
          - running
          - retrying
          - succeeded
          - dead
          - cancelled
          - expired
          type: string
        priority:
          type: integer
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        attempts:
          type: integer
        maxRetries:
          anyOf:
          - type: integer
          - type: 'null'
        progress:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
        waitingOn:
          anyOf:
          - $ref: '#/components/schemas/WaitingOn'
          - type: 'null'
        cancelRequested:
          type: boolean
        idempotencyKey:
          anyOf:
          - type: string
          - type: 'null'
        worker:
          anyOf:
          - type: string
          - type: 'null'
        createdAt:
          format: date-time
          type: string
        runAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        expiresAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        startedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        finishedAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
      required:
      - id
      - type
      - tenant
      - queue
      - status
      - priority
      - error
      - attempts
      - maxRetries
      - progress
      - waitingOn
      - cancelRequested
      - idempotencyKey
      - worker
      - createdAt
      - runAt
      - expiresAt
      - startedAt
      - finishedAt
      title: TaskBrief
      type: object
    TaskBriefPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/TaskBrief'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: TaskBriefPage
      type: object
    TaskType:
      properties:
        name:
          type: string
        counts:
          additionalProperties:
            type: integer
          propertyNames:
            enum:
            - scheduled
            - queued
            - running
            - retrying
            - succeeded
            - dead
            - cancelled
            - expired
          type: object
        paused:
          type: boolean
        concurrency:
          anyOf:
          - type: integer
          - type: 'null'
        startRate:
          anyOf:
          - type: string
          - type: 'null'
        workers:
          description: How many live workers can take these tasks.
          type: integer
        description:
          type: string
        public:
          type: boolean
        queue:
          anyOf:
          - type: string
          - type: 'null'
          description: The queue that the type asks for, if any.
        maxRetries:
          anyOf:
          - type: integer
          - type: 'null'
        secret:
          description: The arguments that are masked.
          items:
            type: string
          type: array
        schema:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: The JSON Schema of its payload.
      required:
      - name
      - counts
      - paused
      - concurrency
      - startRate
      - workers
      - description
      - public
      - queue
      - maxRetries
      - secret
      - schema
      title: TaskType
      type: object
    TaskTypes:
      properties:
        results:
          items:
            $ref: '#/components/schemas/TaskType'
          type: array
      required:
      - results
      title: TaskTypes
      type: object
    TenantBrief:
      properties:
        name:
          type: string
        rate:
          anyOf:
          - type: string
          - type: 'null'
        startRate:
          anyOf:
          - type: string
          - type: 'null'
        concurrency:
          anyOf:
          - type: integer
          - type: 'null'
        backlog:
          anyOf:
          - type: integer
          - type: 'null'
        paused:
          type: boolean
        createdAt:
          format: date-time
          type: string
      required:
      - name
      - rate
      - startRate
      - concurrency
      - backlog
      - paused
      - createdAt
      title: TenantBrief
      type: object
    TenantBriefPage:
      properties:
        results:
          items:
            $ref: '#/components/schemas/TenantBrief'
          type: array
        next:
          anyOf:
          - type: string
          - type: 'null'
          description: The `cursor` of the next page; null on the last.
      required:
      - results
      - next
      title: TenantBriefPage
      type: object
    TenantDetail:
      properties:
        name:
          type: string
        rate:
          anyOf:
          - type: string
          - type: 'null'
        startRate:
          anyOf:
          - type: string
          - type: 'null'
        concurrency:
          anyOf:
          - type: integer
          - type: 'null'
        backlog:
          anyOf:
          - type: integer
          - type: 'null'
        paused:
          type: boolean
        createdAt:
          format: date-time
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
      required:
      - name
      - rate
      - startRate
      - concurrency
      - backlog
      - paused
      - createdAt
      - usage
      title: TenantDetail
      type: object
    TenantLimits:
      additionalProperties: false
      properties:
        paused:
          default: false
          type: boolean
        concurrency:
          anyOf:
          - maximum: 2147483647
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The most tasks running at once, over all workers.
        startRate:
          anyOf:
          - maxLength: 32
            type: string
          - type: 'null'
          default: ''
          description: Starts, over all workers, such as 5/s.
        rate:
          anyOf:
          - maxLength: 32
            type: string
          - type: 'null'
          default: ''
          description: Submits over HTTP, such as 10/m.
        backlog:
          anyOf:
          - maximum: 2147483647
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The most tasks waiting, past which HTTP submits are refused.
      title: TenantLimits
      type: object
    Usage:
      properties:
        running:
          type: integer
        waiting:
          type: integer
        submitted:
          anyOf:
          - type: integer
          - type: 'null'
          description: In the current window of `rate`.
        windowEndsAt:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
      required:
      - running
      - waiting
      - submitted
      - windowEndsAt
      title: Usage
      type: object
    WaitingOn:
      properties:
        reason:
          type: string
        message:
          type: string
      required:
      - reason
      - message
      title: WaitingOn
      type: object
    Worker:
      properties:
        name:
          type: string
        slots:
          type: integer
        processes:
          type: integer
        running:
          description: For a tenant, only its own tasks.
          type: integer
        consuming:
          type: boolean
        queues:
          items:
            type: string
          type: array
        startedAt:
          format: date-time
          type: string
        seenAt:
          format: date-time
          type: string
      required:
      - name
      - slots
      - processes
      - running
      - consuming
      - queues
      - startedAt
      - seenAt
      title: Worker
      type: object
    WorkerTotals:
      properties:
        live:
          type: integer
        consuming:
          type: integer
        slots:
          type: integer
      required:
      - live
      - consuming
      - slots
      title: WorkerTotals
      type: object
    Workers:
      properties:
        results:
          items:
            $ref: '#/components/schemas/Worker'
          type: array
      required:
      - results
      title: Workers
      type: object
    Workflow:
      properties:
        steps:
          description: By stage. Empty for a task that stands alone.
          items:
            $ref: '#/components/schemas/WorkflowStep'
          type: array
        counts:
          additionalProperties:
            type: integer
          description: Steps by status.
          type: object
        truncated:
          description: There are more than the 500 steps that are listed.
          type: boolean
      required:
      - steps
      - counts
      - truncated
      title: Workflow
      type: object
    WorkflowStep:
      properties:
        id:
          type: string
        type:
          type: string
        status:
          anyOf:
          - enum:
            - scheduled
            - queued
            - running
            - retrying
            - succeeded
            - dead
            - cancelled
            - expired
            type: string
          - enum:
            - pending
            - skipped
            type: string
          description: A `pending` step has no task yet. A `skipped` one has none
            because of an earlier step's `error`.
        stage:
          description: How many steps lead up to it.
          type: integer
        error:
          anyOf:
          - $ref: '#/components/schemas/Failure'
          - type: 'null'
        dependsOn:
          items:
            type: string
          type: array
      required:
      - id
      - type
      - status
      - stage
      - error
      - dependsOn
      title: WorkflowStep
      type: object
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: An API key, from `taskhub key create`.
  parameters:
    tenant:
      name: X-Tenant-Id
      in: header
      description: 'For an operator: the tenant to act as.'
      schema:
        type: string
  responses:
    BadRequest:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Bad Request
    Conflict:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Conflict
    ContentTooLarge:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Content Too Large
    Forbidden:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Forbidden
    NotFound:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Not Found
    ServiceUnavailable:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Service Unavailable
      headers:
        Retry-After:
          description: Seconds to wait.
          schema:
            type: integer
    TooManyRequests:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Too Many Requests
      headers:
        Retry-After:
          description: Seconds to wait.
          schema:
            type: integer
    Unauthorized:
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
      description: Unauthorized
servers:
- url: http://localhost:8080
tags:
- name: tasks
- name: files
- name: task-types
- name: schedules
- name: dead-letters
- name: notifications
