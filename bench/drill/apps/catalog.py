"""Lists products and stores their pictures."""

import logging
from contextlib import closing

import psycopg2
from flask import Flask

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
app = Flask(__name__)
with open("catalog-version") as version:
    app.logger.info("Starting catalog version %s", version.read())


def query(sql, *values):
    with closing(psycopg2.connect("host=127.0.0.1 dbname=shop user=shop application_name=catalog")) as connection:
        cursor = connection.cursor()
        cursor.execute(sql, values)
        return {"rows": cursor.fetchall()}


@app.get("/health")
def health():
    return {"status": "UP"}


@app.get("/products/<int:number>")
def product(number):
    return query("select name, price from products where id = %s", number)


@app.get("/search")
def search():
    return query("select name from search_products(%s) limit 20", "a")


@app.post("/pictures")
def upload():
    with open("volume/picture.jpg", "ab") as picture:
        picture.write(bytes(5000))
    return {}, 201
