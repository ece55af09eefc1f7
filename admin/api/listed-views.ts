// The schemas of the pages whose items have handles.
import { z } from 'zod';
import { JOBS, MESSAGES } from './views.js';

function withHandles(page: z.ZodType, description: string): z.ZodType {
  // `views.ts` gives its objects and arrays only the types of their values.
  const object = page as z.ZodObject<{ items: z.ZodArray<z.ZodObject> }>;
  const item = object.shape.items.element.extend({ handle: z.string().describe(description) });
  return object.extend({ items: z.array(item) });
}

export const LISTED_MESSAGES = withHandles(MESSAGES, 'Names this message in this queue, and never another');
export const LISTED_JOBS = withHandles(JOBS, 'Names this job, through all its firings, and never another');
