FROM python:3.14-slim AS build
WORKDIR /src
RUN python -m venv /opt/slopewise
COPY requirements.txt ./
RUN /opt/slopewise/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY app ./app
RUN /opt/slopewise/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim
# Some platforms run it as a user id of their own choosing.
RUN useradd --create-home --uid 10001 slopewise && install -d -o slopewise -m 777 /data
COPY --from=build /opt/slopewise /opt/slopewise
ENV PATH=/opt/slopewise/bin:$PATH \
    SLOPEWISE_HOST=0.0.0.0 \
    SLOPEWISE_DATABASE=sqlite:////data/slopewise.db
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=10s \
    CMD ["python", "-c", "import http.client, os; p = os.environ.get('SLOPEWISE_PORT', ''); c = http.client.HTTPConnection('127.0.0.1', int(p) if p.isdigit() else 8000); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
CMD ["slopewise", "serve"]
