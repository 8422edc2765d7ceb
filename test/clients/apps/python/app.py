"""A Flask service that calls with urllib3, tenacity or botocore."""

import functools
import logging

import botocore.config
import botocore.session
import flask
import tenacity
import urllib3
import werkzeug.serving

app = flask.Flask(__name__)
pool = urllib3.PoolManager(num_pools=100, maxsize=100)


def send(retries):
    request = flask.request
    return pool.request(
        request.method,
        f"http://{request.headers['app-next']}{request.path}",
        body=request.get_data() or None,
        timeout=float(request.headers["app-timeout"]),
        retries=retries,
    )


def check(reply):
    if reply.status != 200:
        raise IOError(f"status {reply.status}")


def with_urllib3():
    check(send(urllib3.Retry(total=3, status_forcelist=[500, 502, 503, 504])))


@tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_exponential())
def with_tenacity():
    check(send(retries=False))


@functools.cache
def s3_at(address):
    return botocore.session.Session().create_client(
        "s3",
        endpoint_url=f"http://{address}",
        region_name="us-east-1",
        aws_access_key_id="mock",
        aws_secret_access_key="mock",
        config=botocore.config.Config(s3={"addressing_style": "path"}, max_pool_connections=100),
    )


def with_botocore():
    bucket, key = flask.request.path.strip("/").split("/")
    s3_at(flask.request.headers["app-next"]).get_object(Bucket=bucket, Key=key)["Body"].read()


LIBRARIES = {"urllib3": with_urllib3, "tenacity": with_tenacity, "botocore": with_botocore}


@app.route("/<path:_path>", methods=["GET", "POST"])
def handle(_path):
    try:
        LIBRARIES[flask.request.headers["app-library"]]()
    except botocore.exceptions.ClientError as error:
        return f"ClientError {error.response['Error']['Code']}", 503
    except Exception as error:
        return type(error).__name__, 503
    return ""


logging.disable(logging.WARNING)
server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
print("port", server.port, flush=True)
server.serve_forever()
