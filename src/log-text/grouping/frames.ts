import { anyWord } from '../patterns.js';

// Stack frames of Java, .NET, Node, Python, Go, Ruby, PHP, Rust, Elixir and Dart. The dashboard loads this file in the browser.

export type FrameStyle = 'java' | 'dotnet' | 'node' | 'python' | 'go' | 'ruby' | 'php' | 'rust' | 'elixir' | 'dart';

export interface Frame {
  style: FrameStyle;
  /** Empty for an anonymous function, and in Go, which prints it on the line before. */
  name: string;
  /** Empty where the name alone says whose code it is. */
  file: string;
  /** The frame as printed, without its indent and `at`. */
  text: string;
}

/** No real frame is longer, and the bound keeps the patterns below cheap on any input. */
const MAX_FRAME_LENGTH = 600;

const AT_STYLES: [FrameStyle, RegExp][] = [
  [
    'java',
    /^(?:[\w.@-]*\/){0,2}(?<name>[\w$]+\.[^\s(]+)\((?:[\w$.<>-]+|Native Method|Unknown Source)(?::-?\d+)?\)(?: ~?\[|$)/,
  ],
  ['node', /^(?:async )?(?<name>[^(]*) \((?<file>.*:\d+|<anonymous>|native|index \d+)\)(?: \{|,)?$/],
  ['dotnet', /^(?<name>[^\s(]+) ?\([^)]*\)(?:\+| in | \[0x|$)/],
  ['rust', /^(?<file>\S+\.rs:\d+:\d+)$/],
  ['node', /^(?:async )?(?<file>\S.*:\d+:\d+)(?: \{|,)?$/],
];
const AT = /^\s*at /;
const PYTHON = /^[\s|>]*(?<text>File "(?<file>[^"]*)", line \d+(?:,? in (?<name>.*))?)/;
const PHP = /^#\d+ (?<text>(?:(?<file>[^(]+)\(\d+\)|\[internal function\]): (?<name>[^(]*))/;
const GO = /^\s+(?<text>(?<file>\S+\.(?:go|s)):\d+)(?: \+0x| fp=|$)/;
const RUBY = /^\s*(?:\[[^\]]*\] +)*(?:from )?(?<text>(?<file>(?:[\w-]+ \([\w.]+\) )?\S+):\d+:in [`'](?<name>[^']*)')/;
const ELIXIR = /^ +(?<text>(?<file>(?:\([\w .+-]+\) )?\S+\.(?:exs?|erl|h?eex)):\d+: (?<name>[^(]*))/;
const DART = /^#\d+ {3,}(?<text>(?<name>\S.*) \((?<file>(?:file|dart|package):\S+)\))$/;
const OTHER_STYLES: [FrameStyle, RegExp][] = [
  ['python', PYTHON],
  ['php', PHP],
  ['go', GO],
  ['ruby', RUBY],
  ['elixir', ELIXIR],
  ['dart', DART],
];

export function parseFrame(line: string): Frame | undefined {
  const bounded = line.slice(0, MAX_FRAME_LENGTH).trimEnd();
  const at = AT.exec(bounded);
  const text = at ? bounded.slice(at[0].length) : bounded;
  for (const [style, pattern] of at ? AT_STYLES : OTHER_STYLES) {
    const parts = pattern.exec(text)?.groups;
    if (parts) return { style, name: parts.name ?? '', file: parts.file ?? '', text: parts.text ?? text };
  }
  return undefined;
}

const JVM_LIBRARIES = anyWord(`
  java javax jakarta jdk sun kotlin kotlinx scala groovy clojure akka play reactor rx feign okhttp3 okio retrofit2
  android androidx dalvik oracle graphql liquibase brave lombok kafka redis.clients ch.qos software.amazon
  net.(?:bytebuddy|sf|sourceforge|logstash) tools.jackson
  com.(?:sun|google|fasterxml|zaxxer|mysql|mongodb|microsoft|amazonaws|azure|oracle|ibm|squareup|netflix|rabbitmq)
  com.(?:alibaba|baomidou|querydsl|mchange|hazelcast|android|stripe|typesafe|newrelic|github.benmanes)
  io.(?:netty|grpc|micrometer|micronaut|quarkus|vertx|undertow|lettuce|reactivex|opentelemetry|sentry|ktor|r2dbc)
  io.(?:jsonwebtoken|smallrye|dropwizard|github.resilience4j)
  org.(?:springframework|apache|hibernate|eclipse|jboss|glassfish|postgresql|mariadb|h2|sqlite|mybatis|jooq|aspectj)
  org.(?:slf4j|junit|codehaus|thymeleaf|quartz|redisson|elasticsearch|flywaydb|xnio|wildfly|json|yaml|bson|gradle)`);
const DOTNET_LIBRARIES = anyWord(`
  System Microsoft Npgsql MySql MySqlConnector Oracle MongoDB StackExchange Newtonsoft Dapper Polly Serilog NLog
  MediatR AutoMapper Autofac Castle FluentValidation Hangfire MassTransit RabbitMQ Grpc Azure Amazon Swashbuckle`);
const GO_STANDARD_LIBRARY = anyWord(
  'runtime net database encoding reflect sync testing os io bufio context crypto fmt log strconv strings time syscall internal sort slices maps text html math regexp path bytes compress mime',
);
const ELIXIR_LIBRARIES = anyWord(`
  stdlib kernel elixir logger erts phoenix plug ecto cowboy ranch bandit thousand db_connection postgrex myxql
  telemetry jason oban absinthe finch mint req`);
const DART_LIBRARIES = anyWord('flutter shelf dart_frog serverpod http dio async stack_trace postgres grpc');

const LIBRARY: Record<FrameStyle, RegExp> = {
  java: new RegExp(`^${JVM_LIBRARIES}\\.|\\$\\$(?:Enhancer|FastClass|SpringCGLIB|Lambda)|\\$(?:Hibernate)?Proxy`),
  dotnet: new RegExp(`^${DOTNET_LIBRARIES}\\.|^lambda_method`),
  node: /node_modules|^(?:node:|internal\/|<anonymous>|native$|index \d|[\w-]+\.js:)/,
  python: /(?:site|dist)-packages|[\\/]lib(?:64)?[\\/]python\d|[\\/]Python\d*[\\/]Lib[\\/]|^</i,
  go: new RegExp(`@v\\d|/vendor/|(?:^|/(?:go|golang|go-?[\\d.]+|libexec|x64)/src/)${GO_STANDARD_LIBRARY}/`),
  ruby: /\/gems\/|\/lib\/ruby\/|^<internal:|^[\w-]+ \(/,
  php: /[\\/](?:vendor[\\/]|public[\\/]+index\.php$|artisan$)|^$/,
  rust: /^\/rustc\/|^library\/|\.cargo[\\/]|[\\/]cargo[\\/](?:registry|git)[\\/]/,
  elixir: new RegExp(`^\\(${ELIXIR_LIBRARIES}[ _)]`),
  dart: new RegExp(`^(?:dart:|package:${DART_LIBRARIES}[/_])`),
};

const JVM_LIBRARY_LINE = new RegExp(String.raw`^\tat (?:java\.base/|${JVM_LIBRARIES}\.[^/(]*\()`);
const SOME_JVM_LIBRARY_FRAME: Frame = { style: 'java', name: 'java.', file: '', text: '' };

/** As `parseFrame`, but without the details of a JVM library's frame. Most lines of most traces are those. */
export function skimFrame(line: string): Frame | undefined {
  return line.length <= MAX_FRAME_LENGTH && JVM_LIBRARY_LINE.test(line) ? SOME_JVM_LIBRARY_FRAME : parseFrame(line);
}

export function belongsToApplication({ style, name, file }: Frame): boolean {
  return !LIBRARY[style].test(style === 'java' || style === 'dotnet' ? name : file);
}
