"""Puts JSON Lines through `chatc dataset` on Spark, a process for each partition.

    spark-submit render.py INPUT OUTPUT_FOLDER SOURCE [chatc's flags...]

The flags that shape rows pass through, such as --map, --emulate-tools, --turns each, --mask and --drop-long.
Every executor needs Node and chatc on the PATH that the driver has, and must be able to read SOURCE.
"""

import os
import shlex
import sys
from datetime import datetime

from pyspark.sql import SparkSession

if len(sys.argv) < 4:
    sys.exit(__doc__)
rows, output, source, *flags = sys.argv[1:]
# Every task would write over the same file, or mix text for people into the rows.
for flag in flags:
    if flag.startswith(("-o", "--output", "--skip-bad", "--show")):
        sys.exit(f"{flag} is for a run on one machine. Here each task writes its rows to OUTPUT_FOLDER.")

# Spark gives each task one core. Templates that print the date get the same one in every task.
now = datetime.now().isoformat(timespec="seconds")
command = shlex.join(["chatc", "dataset", source, "--threads", "1", "--now", now, *flags])
# `pipe` starts its command in an empty environment.
passed = ("PATH", "HOME", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT")
environment = {name: os.environ[name] for name in passed if name in os.environ}

with SparkSession.builder.appName("chatc dataset").getOrCreate() as spark:
    # Without checkCode, a bad row would end its partition early and the job would still succeed.
    spark.sparkContext.textFile(rows).pipe(command, environment, checkCode=True).saveAsTextFile(output)
