"""Runs statements on a local Apache Spark: one JSON request a line in, one JSON answer a line out."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from threading import Lock

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

FROM_TEXT = {
    "STRING": str,
    "BOOLEAN": lambda text: text == "true",
    "INT": int,
    "BIGINT": int,
    "DOUBLE": float,
    "DECIMAL": Decimal,
    "TIMESTAMP": datetime.fromisoformat,
    "BINARY": lambda text: bytearray(text, "utf-8"),
}

folder, time_zone = sys.argv[1:]
spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.memory", "700m")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.sql.shuffle.partitions", "1")
    .config("spark.sql.session.timeZone", time_zone)
    .config("spark.sql.warehouse.dir", folder)
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")
analysing, printing = Lock(), Lock()


def with_text_leaves(column, kind):
    """The API sends every scalar as text, also inside arrays, maps and structs."""
    if isinstance(kind, T.ArrayType):
        return F.transform(column, lambda item: with_text_leaves(item, kind.elementType))
    if isinstance(kind, T.MapType):
        keyed = F.transform_keys(column, lambda key, _: as_text(key, kind.keyType))
        return F.transform_values(keyed, lambda _, value: with_text_leaves(value, kind.valueType))
    if isinstance(kind, T.StructType):
        fields = [with_text_leaves(column[field.name], field.dataType).alias(field.name) for field in kind]
        return F.when(column.isNotNull(), F.struct(*fields))
    if isinstance(kind, T.TimestampType):
        return F.date_format(column, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX")
    if isinstance(kind, T.BinaryType):
        return F.regexp_replace(F.base64(column), r"\s", "")
    return column.cast("string")


def as_text(column, kind):
    leaves = with_text_leaves(column, kind)
    is_nested = isinstance(kind, (T.ArrayType, T.MapType, T.StructType))
    return F.to_json(leaves, {"ignoreNullFields": "false"}) if is_nested else leaves


def literal(parameter):
    """Spark takes only a literal as a parameter, so the cast is done here."""
    if "value" not in parameter:
        return F.lit(None)
    return F.lit(FROM_TEXT[parameter.get("type", "STRING").split("(")[0]](parameter["value"]))


def run(request):
    spark.sparkContext.setJobGroup(request["id"], "statement", interruptOnCancel=True)
    parameters = {parameter["name"]: literal(parameter) for parameter in request.get("parameters", [])}
    with analysing:  # The current schema belongs to the one session.
        spark.catalog.setCurrentCatalog(request.get("catalog", "spark_catalog"))
        spark.catalog.setCurrentDatabase(request.get("schema", "default"))
        frame = spark.sql(request["statement"], parameters or None)
    columns = [{"name": field.name(), "type": field.dataType().sql()} for field in frame._jdf.schema().fields()]
    if not columns:
        return {"columns": columns, "rows": []}
    frame = frame.toDF(*[f"c{index}" for index in range(len(columns))])
    if "limit" in request:
        frame = frame.limit(request["limit"])
    rows = frame.select([as_text(frame[field.name], field.dataType) for field in frame.schema]).collect()
    return {"columns": columns, "rows": rows}


def answer(request):
    try:
        reply = run(request)
    except Exception as error:
        origin = getattr(error, "_origin", None) or getattr(error, "java_exception", None)
        state = error.getSqlState() if hasattr(error, "getSqlState") else None
        reply = {"error": origin.getMessage() if origin else str(error), "sqlState": state}
    with printing:
        print(json.dumps({"id": request["id"], **reply}), flush=True)


with ThreadPoolExecutor(8) as pool:
    for line in sys.stdin:
        request = json.loads(line)
        if "cancel" in request:
            spark.sparkContext.cancelJobGroup(request["cancel"])
        else:
            pool.submit(answer, request)
    spark.stop()
