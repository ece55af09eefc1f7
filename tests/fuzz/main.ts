// npm run fuzz: runs the properties of fuzz.test.ts with new seeds, for a given time.
import { randomInt } from 'node:crypto';
import { Argument, Command, InvalidArgumentError } from 'commander';
import fc from 'fast-check';
import { TARGETS, type Target } from './targets.js';

const SHRINKING_MS = 60_000;

function wholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

async function fuzz({ name, property, numRuns }: Target, seconds: number, firstSeed: number) {
  const end = Date.now() + seconds * 1000;
  let seed = firstSeed;
  let cases = 0;
  do {
    const result = await fc.check(property, { seed, numRuns, interruptAfterTimeLimit: SHRINKING_MS });
    cases += result.numRuns;
    if (result.failed) {
      console.error(fc.defaultReportMessage(result), result.errorInstance);
      console.error(`${name} failed. To replay: npm run fuzz -- ${name} --seed ${seed} --seconds 0`);
      process.exitCode = 1;
      return;
    }
    seed++;
  } while (Date.now() < end);
  console.log(`${name}: ${cases} cases passed, with the seeds ${firstSeed} to ${seed - 1}`);
}

const names = TARGETS.map(({ name }) => name);
await new Command('npm run fuzz --')
  .addArgument(new Argument('[parsers...]', 'which to fuzz').choices(names).default(names, 'all'))
  .option('--seconds <N>', 'the time for each; 0 tries one seed', wholeNumber, 60)
  .option('--seed <N>', 'the first seed', wholeNumber, randomInt(10 ** 8))
  .action(async (chosen: string[], { seconds, seed }: { seconds: number; seed: number }) => {
    for (const target of TARGETS) if (chosen.includes(target.name)) await fuzz(target, seconds, seed);
  })
  .parseAsync();
