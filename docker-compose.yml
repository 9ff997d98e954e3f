# The four servers, workers and the HTTP API: docker compose up --scale worker=4. See docs/workers.md and docs/http.md.
name: kgrec

services:
  mongodb:
    image: mongo:8
    restart: unless-stopped
    environment:
      MONGO_INITDB_ROOT_USERNAME: kgrec
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?choose a password}
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongodb:/data/db"]
    healthcheck:
      # By its name, since the server that first makes the user listens on loopback alone.
      test: mongosh --host mongodb --quiet --eval "db.adminCommand('ping')"
      <<: &patiently { interval: 10s, timeout: 10s, retries: 6, start_period: 2m }

  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?choose a password of 8 or more characters}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    healthcheck:
      test: NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#neo4j/}" cypher-shell "RETURN 1"
      <<: *patiently

  elasticsearch:
    image: elasticsearch:9.1.0
    restart: unless-stopped
    environment:
      ELASTIC_PASSWORD: ${ELASTICSEARCH_PASSWORD:?choose a password of 6 or more characters}
      ES_JAVA_OPTS: -Xms1g -Xmx1g
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    healthcheck:
      test: curl -fs -u "elastic:$$ELASTIC_PASSWORD" "localhost:9200/_cluster/health?wait_for_status=yellow&timeout=5s"
      <<: *patiently

  redis:
    image: redis:8
    restart: unless-stopped
    command: ["redis-server", "--appendonly", "yes", "--requirepass", "${REDIS_PASSWORD:?choose a password}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      <<: *patiently

  worker: &kgrec
    build: { context: ., dockerfile: workers/Dockerfile }
    restart: unless-stopped
    init: true
    stop_grace_period: 2m # to finish the task in hand
    environment: &settings
      KGREC_RECORDS: mongodb://kgrec:${MONGODB_PASSWORD}@mongodb:27017/${KGREC_NAME:-library}?authSource=admin
      KGREC_GRAPH: bolt://neo4j:${NEO4J_PASSWORD}@neo4j:7687/${KGREC_NAME:-library}
      KGREC_ANNOTATIONS: elasticsearch://elastic:${ELASTICSEARCH_PASSWORD}@elasticsearch:9200/${KGREC_NAME:-library}
      KGREC_BROKER: redis://:${REDIS_PASSWORD}@redis:6379/0
      # Passed on if they are set. Scheduled training and the API use them; other jobs bring their own.
      KGREC_RETRAIN_MINUTES:
      KGREC_ENCODER:
      KGREC_NAMES:
      KGREC_ACTIONS:
      KGREC_RATING_SCALE:
      KGREC_CONSENSUS_WEIGHT:
      KGREC_SEED:
    volumes: ["models:/home/kgrec/.cache"]
    depends_on:
      mongodb: &healthy { condition: service_healthy }
      neo4j: *healthy
      elasticsearch: *healthy
      redis: *healthy
    healthcheck:
      test: kgrec status
      interval: 1m
      timeout: 30s
      start_period: 1m

  api:
    <<: *kgrec
    # Every address of the container, so that the published port reaches it.
    command: ["kgrec", "serve", "--host", "0.0.0.0", "--workers", "${KGREC_API_WORKERS:-2}"]
    environment:
      <<: *settings
      KGREC_ADMIN_TOKEN: # without one, this service refuses to start
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/api/health')"
      <<: *patiently

volumes:
  mongodb:
  neo4j:
  elasticsearch:
  redis:
  models:
