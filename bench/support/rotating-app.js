import * as fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';

const KEPT_GENERATIONS = 40;
const TRACE = `\njava.lang.IllegalStateException: declined${'\n\tat com.shop.Payments.charge(Payments.java:42)'.repeat(12)}`;

function body(number) {
  const text = `c.s.OrderService : event ${number} ${'order accepted and stored '.repeat(4)}end`;
  return number % 100 === 0 ? `ERROR ${text}${TRACE}` : `INFO ${text}`;
}

/** Writes numbered events, and rotates its log in every usual way. */
export class RotatingApp {
  written = 0;
  rotations = 0;
  #path;
  #fd;
  #compressing = Promise.resolve();

  constructor(path) {
    this.#path = path;
    this.#fd = fs.openSync(path, 'a');
  }

  /** Undefined unless the message is exactly as it was written. */
  static numberOf(message) {
    const number = Number(/ event (\d+) /.exec(message)?.[1]);
    return message.slice(message.indexOf(' ') + 1) === body(number) ? number : undefined;
  }

  writeUpTo(count) {
    let text = '';
    for (const time = new Date().toISOString(); this.written < count; ) text += `${time} ${body(this.written++)}\n`;
    fs.writeSync(this.#fd, text);
  }

  /** `choice`, from 0 to 1, picks rename or copytruncate, with or without gzip. */
  rotate(choice) {
    const rotated = `${this.#path}.${++this.rotations}`;
    if (choice < 0.5) {
      fs.renameSync(this.#path, rotated);
      fs.closeSync(this.#fd);
      this.#fd = fs.openSync(this.#path, 'a');
    } else {
      fs.copyFileSync(this.#path, rotated);
      fs.ftruncateSync(this.#fd);
    }
    if (choice % 0.5 < 0.25) {
      this.#compressing = this.#compressing
        .then(() => pipeline(fs.createReadStream(rotated), createGzip(), fs.createWriteStream(`${rotated}.gz`)))
        .then(() => fs.rmSync(rotated));
    }
    const oldest = `${this.#path}.${this.rotations - KEPT_GENERATIONS}`;
    for (const path of [oldest, `${oldest}.gz`]) fs.rmSync(path, { force: true });
  }

  async close() {
    fs.closeSync(this.#fd);
    await this.#compressing;
  }
}
