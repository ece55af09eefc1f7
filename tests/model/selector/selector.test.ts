import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NO_HEADERS } from '../../../model/message/envelope.js';
import { Message } from '../../../model/message/message.js';
import { compileSelector, CONVERT_STRINGS_PREFIX } from '../../../model/selector/selector.js';
import { check, compiled, messageWith, SAMPLE, verdictOf } from './samples.js';

const TABLES = {
  'comparisons work on numbers, strings and booleans': `
    true    n = 10
    false   n <> 10
    true    n > 9 AND n >= 10 AND n <= 10 AND 9 < n
    false   n > 10 OR n < 10
    true    city = 'Paris' AND city <> 'paris'
    true    city < capital
    true    yes AND yes = TRUE AND no = FALSE AND yes <> no AND yes > no
    false   no
    false   city
    true    n > 1 = TRUE`,
  'literals, names and comments follow the grammar': `
    true    quote = 'it''s' AND empty = ''
    true    n = 0xA AND n = 0XaL AND n = 012 AND n = 012L AND n = 10L AND n = +10 AND 0L = 0
    true    n = 1E1 AND n = 10. AND n = 10d AND price = .225e1 AND price = 225E-2 AND tenth = 0.1f
    true    0xFFFFFFFF = 4294967295
    true    -9223372036854775808 < -9223372036854775807
    true    größe = '张三' AND $odd_name1 = 'x'
    true    n between 1 and 20 aNd city iS nOt NuLl
    true    CITY IS NULL AND ın IS NULL AND REGEX IS NULL AND __proto__ IS NULL
    true    (n=10)AND(city='Paris')
    true    n /* it's = 3 */ = 10 -- AND no
    true    '--' <> '/*'`,
  'numbers of any two types compare by their exact values': `
    true    tiny < n AND n > tiny AND n < small AND big > tiny AND price < tiny AND ratio < small
    true    n = 10.0 AND big = 5.0E9 AND ratio = 1.5 AND price > ratio
    true    huge = 9007199254740993 AND huge > 9007199254740992 AND huge > 9007199254740992.0
    false   tenth = 0.1
    true    0.0 = -0.0
    false   nan = nan OR nan > 1 OR nan <= big
    true    nan <> nan`,
  'values of unlike types are unequal and unordered': `
    false   digits = 10 OR n = '10' OR yes = 'true' OR yes = 1 OR letter = 'P'
    true    digits <> 10
    false   digits > 1 OR digits <= 1
    false   blob = blob OR table > n OR list = 'a'
    true    blob IS NOT NULL`,
  'arithmetic has the precedence and promotion of Java': `
    true    n + 2 * 3 = 16 AND (n + 2) * 3 = 36
    true    n - 3 - 2 = 5 AND n / 5 / 2 = 1
    true    -n = -10 AND n - -1 = 11 AND -big < 0 AND -price = -2.25
    true    n * price = 22.5 AND tiny * small = 900 AND price - ratio = 0.75
    true    big + n = 5000000010 AND big * 2 = 10000000000 AND huge - 1 = 9007199254740992
    true    10 / 4 = 2.5
    true    n % 3 = 1 AND -7 % 3 = -1 AND -10 % 5 = 0 AND price % 1 = 0.25 AND huge % 2 = 1
    true    2147483647 + 1 = -2147483648 AND 65536 * 65536 = 0
    true    2147483647 + 1L = 2147483648
    true    9223372036854775807 + 1 < 0
    true    n / 0 > 1e308
    false   n % 0 = 0 OR big % 0 = 0 OR 0 / 0 = 0`,
  'arithmetic on what is no number is unknown': `
    unknown city * 2 > 3
    unknown n + city = '10Paris'
    unknown -city = 1
    unknown yes + 1 = 2
    unknown city + blob = 'Paris'
    true    city * 2 > 3 OR yes`,
  'a string joins what is added to it, written as Java writes it': `
    true    city + '-' + capital = 'Paris-Rome'
    true    '' + n + big + yes + letter = '105000000000trueP'
    true    '' + price = '2.25' AND '' + tenth = '0.1' AND '' + 1.0 = '1.0' AND '' + -0.0 = '-0.0'
    true    '' + 1e7 = '1.0E7' AND '' + 0.00015 = '1.5E-4' AND '' + nan = 'NaN'
    unknown city + missing = 'Paris'`,
  'BETWEEN includes both ends': `
    true    n BETWEEN 10 AND 20 AND n BETWEEN 1 AND 10
    false   n BETWEEN 11 AND 20 OR n BETWEEN 20 AND 1
    true    n NOT BETWEEN 11 AND 20
    false   n NOT BETWEEN 10 AND 10
    true    n BETWEEN tiny + 1 AND big AND yes
    unknown missing BETWEEN 1 AND 2
    unknown missing NOT BETWEEN 1 AND 2
    unknown n BETWEEN 1 AND missing
    false   n BETWEEN 11 AND missing
    true    n NOT BETWEEN missing AND 9
    false   city BETWEEN 1 AND 2 OR city NOT BETWEEN 1 AND 2`,
  'IN tests membership of a list of strings': `
    true    city IN ('Rome', 'Paris') AND city NOT IN ('Rome')
    false   city IN ('paris') OR city NOT IN ('Paris')
    unknown missing IN ('Paris')
    unknown missing NOT IN ('Paris')
    unknown n IN ('10')`,
  'LIKE matches the whole string': `
    true    city LIKE 'P%' AND city LIKE '%ari%' AND city LIKE 'P_r_s' AND city LIKE 'Paris%' AND city LIKE '%_s'
    false   city LIKE 'Paris_' OR city LIKE 'ari' OR city LIKE 'p%' OR city LIKE 'Pari%is'
    true    empty LIKE '%' AND empty LIKE '' AND empty NOT LIKE '_'
    true    größe LIKE '张_' AND '😀' LIKE '_' AND 'a😀' LIKE '%a_'
    true    lines LIKE 'a__b' AND lines LIKE 'a%b'
    false   city LIKE 'P.ris' OR city LIKE '[P]aris' OR city LIKE 'Paris*'
    true    code LIKE '50!%!_off' ESCAPE '!' AND code LIKE '%\\_%' ESCAPE '\\'
    false   city LIKE 'P!%' ESCAPE '!' OR city LIKE 'P!_ris' ESCAPE '!'
    true    'a!' LIKE 'a!!' ESCAPE '!' AND '!a!' LIKE '!a!' ESCAPE '!' AND 'a%' LIKE 'a%%' ESCAPE '%'
    false   n LIKE '10'
    unknown missing LIKE '%'
    unknown missing NOT LIKE 'x'`,
  'a missing property is NULL, and logic has three values': `
    true    missing IS NULL AND nothing IS NULL AND NULL IS NULL AND empty IS NOT NULL
    unknown missing
    unknown NULL
    unknown missing = 1
    unknown n = missing
    unknown n <> missing
    unknown missing = missing2
    unknown missing + 1 > 0
    true    missing OR yes
    true    yes OR missing
    unknown missing OR no
    false   missing AND no
    false   no AND missing
    unknown yes AND missing`,
  'NOT binds looser than a comparison, and AND tighter than OR': `
    true    NOT n = 5
    false   NOT n = 10
    false   NOT missing IS NULL
    true    NOT city LIKE 'R%' AND NOT city IN ('Rome') AND NOT n BETWEEN 1 AND 2
    true    yes OR no AND no
    false   (yes OR no) AND no
    false   NOT no AND no
    true    NOT NOT yes
    true    yes = NOT no`,
  'REGEX searches anywhere in the text of a value': String.raw`
    true    REGEX('ar', city) AND REGEX('a.i', city) AND REGEX('(?i)^paris$', city) AND REGEX('', empty)
    false   REGEX('^ar', city) OR REGEX('x', city)
    true    REGEX('^\d{2}$', n) AND REGEX('^\p{L}{1,200}$', größe) AND REGEX('[]&^-]|\Q(?=\E', '(?=')
    true    REGEX(pattern, city) AND REGEX('^' + letter, city)
    false   REGEX(pattern, capital)
    false   REGEX('a', missing) OR REGEX(missing, city) OR REGEX(broken, city) OR REGEX('.', blob)`,
  'SPLIT, MAKELIST and INLIST work on lists': `
    true    INLIST(SPLIT(csv, ','), 'b') AND INLIST(SPLIT(csv, ',+'), 'c') AND INLIST(SPLIT(csv, ','), '')
    false   INLIST(SPLIT('a,b,,', ','), '') OR INLIST(SPLIT('abc', ''), '')
    true    INLIST(SPLIT('a,b,,', ',', -1), '') AND INLIST(SPLIT(csv, ',', 2), 'b,,c,,')
    true    INLIST(SPLIT(empty, ','), '') AND INLIST(SPLIT(',a', ','), '')
    true    INLIST(MAKELIST(missing, 'x', 3), tiny) AND INLIST(list, 'a')
    false   INLIST(MAKELIST(1, '10'), n) OR INLIST(list, missing)
    unknown INLIST(SPLIT(missing, ','), 'a')
    unknown INLIST(city, 'a')`,
  'REPLACE replaces every match': `
    true    REPLACE(csv, ',', ';') = 'a;b;;c;;' AND REPLACE('ab', 'x*', '-') = '-a-b-'
    true    REPLACE(city, 'a(r)(x)?', '$1$2$10$0') = 'Prr0aris'
    true    REPLACE(city, '(?<vowel>[ai])', '\${vowel}\\$') = 'Pa$ri$s'
    unknown REPLACE(city, 'a', '$1') = ''
    unknown REPLACE(city, '(a)', '\${toString}') = ''
    unknown REPLACE(city, 'a', '$') = ''
    unknown REPLACE(city, broken, '') = ''
    unknown REPLACE(n, '1', '2') = '20'`,
};

for (const [rule, table] of Object.entries(TABLES)) void test(rule, () => check(table));

void test('blank text is no selector', () => {
  for (const text of ['', ' \t\r\n', '-- none', CONVERT_STRINGS_PREFIX]) assert.equal(compileSelector(text), null);
});

void test('a line comment ends with its line', () => {
  assert.equal(verdictOf('yes -- note\nAND no'), 'false');
});

void test('the prefix converts a string that is compared with a number or a boolean', () => {
  const table = `
    true    digits = 10 AND 10 = digits AND digits = 10.0 AND digits > 9 AND digits BETWEEN 9 AND 11
    true    decimal > 2 AND n = '10' AND n = ' +010 ' AND tenth = '0.1' AND n = '1e1'
    true    huge = '9007199254740993' AND huge <> '9007199254740992'
    false   city > 2 OR city <= 2 OR empty = 0 OR n = '0xA' OR digits = '10.0'
    true    city <> 2
    true    truth = TRUE AND TRUE = truth AND city = FALSE
    true    digits + 1 = 101
    unknown digits * 2 = 20
    unknown missing > 1`;
  check(table, SAMPLE, { prefix: CONVERT_STRINGS_PREFIX });
});

void test('headers that are not set have their defaults', () => {
  check(`
    true    JMSType IS NULL AND JMSCorrelationID IS NULL AND JMSReplyTo IS NULL
    true    JMSXGroupID IS NULL AND JMSXGroupSeq = 0 AND JMSXUserID IS NULL
    true    JMSDeliveryMode = 'NON_PERSISTENT' AND JMSExpiration = 0 AND JMSDestination = 'topic://T'
    true    NOT JMSRedelivered AND JMSXDeliveryCount = 1`);
  check("true JMSXUserID = 'ann' AND JMSType IS NULL", messageWith({ JMSXUserID: 'ann', JMSType: 'property' }));
});

void test('every header can be selected, packed or not, without decoding the properties', (context) => {
  const message = messageWith(
    { JMSXUserID: 'forged' },
    {
      persistent: true,
      priority: 7,
      timestamp: 1_700_000_000_000,
      expiration: 2n ** 63n - 1n,
      brokerInTime: 5,
      headers: {
        ...NO_HEADERS,
        type: 'order',
        correlationId: 'c-1',
        replyTo: 'temp-queue://R',
        groupId: 'A',
        groupSequence: 4,
        userId: 'ann',
        originalDestination: 'queue://first',
      },
    },
  );
  const properties = context.mock.getter(Message.prototype, 'properties');
  const table = `
    true    JMSType = 'order' AND JMSCorrelationID = 'c-1' AND JMSMessageID = 'ID:host-1:1:1:9'
    true    JMSDeliveryMode = 'PERSISTENT' AND JMSPriority = 7
    true    JMSTimestamp = 1700000000000 AND JMSExpiration = 9223372036854775807 AND JMSActiveMQBrokerInTime = 5
    true    JMSDestination = 'queue://first' AND JMSReplyTo = 'temp-queue://R'
    true    JMSXGroupID = 'A' AND JMSXGroupSeq = 4 AND JMSXUserID = 'ann'
    true    JMSRedelivered AND JMSXDeliveryCount = 3
    true    JMSPriority = 7 OR unread = 1`;
  for (const form of [message, Message.fromPacked(message.packed)]) check(table, form, { redeliveries: 2 });
  assert.equal(properties.mock.callCount(), 0);
});

void test('properties that cannot be decoded count as missing', () => {
  check('true n IS NULL', messageWith({}, { properties: Uint8Array.of(0, 0, 0, 1, 9) }));
});

void test('cost grows with the terms, and with the strings that the latest evaluation read', () => {
  assert.equal(compiled('n = 1').cost, 1);
  assert.equal(compiled("n = 1 OR n + 1 = 2 OR city IN ('a', 'b')").cost, 4);
  const selector = compiled("city LIKE '%x%'");
  const usual = selector.cost;
  selector.matches(messageWith({ city: 'a'.repeat(1_000_000) }), 0);
  assert.ok(selector.cost > usual * 1000);
  selector.matches(SAMPLE, 0);
  assert.equal(selector.cost, usual);
});
