# A Trailhound worker, with the local model inside so that it starts without a download.
FROM python:3.14-slim

ARG EXTRAS=postgres,parquet,anthropic,google,openai
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[${EXTRAS}]"

RUN useradd --create-home --uid 1000 trailhound
USER 1000
WORKDIR /home/trailhound
RUN trailhound install

ENV PYTHONUNBUFFERED=1
EXPOSE 9090
ENTRYPOINT ["trailhound"]
CMD ["worker", "--metrics", "0.0.0.0:9090", "--log-format", "json"]
