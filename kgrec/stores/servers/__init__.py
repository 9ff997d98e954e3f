"""The back ends that run on servers: MongoDB, Neo4j, and Elasticsearch or OpenSearch."""
