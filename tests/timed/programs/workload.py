"""Uses much of the interpreter, and prints a digest of each result."""
import asyncio
import decimal
import hashlib
import json
import pickle
import re
import sqlite3
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor


def show(value: object) -> None:
    print(hashlib.sha256(repr(value).encode()).hexdigest())


def inverse(number: int) -> str:
    try:
        return str(decimal.Decimal(1) / (number % 7))
    except ZeroDivisionError as error:
        return type(error).__name__


async def square(number: int) -> int:
    await asyncio.sleep(0)
    return number**2


async def squares() -> list[int]:
    return list(await asyncio.gather(*map(square, range(200))))


rows = [{"id": number, "name": f"row {number * 7919 % 1009:x}", "share": number / 7} for number in range(3000)]
text = json.dumps(sorted(rows, key=lambda row: str(row["name"])))
show(re.findall(r"row (\w+)", text))
show(pickle.loads(zlib.decompress(zlib.compress(pickle.dumps(json.loads(text))))))
with ThreadPoolExecutor(3) as pool:
    show(list(pool.map(inverse, range(500))))
show(asyncio.run(squares()))
show(sqlite3.connect(":memory:").execute("SELECT 6 * 7").fetchall())
show(subprocess.run(["echo", "child"], capture_output=True, check=True).stdout)
show(pow(3, 5000) // 7**100)
