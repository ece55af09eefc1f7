import { attributeOf, classOf, textOf, type XmlAttribute, type XmlElement } from '../xml/parse-xml.js';
import { BEAN_ATTRIBUTES } from '../xml/placeholder-configurer.js';
import { withPropertiesUnwrapped } from '../xml/property-elements.js';

/** The properties that a connection pool passes on to the driver. */
const DRIVER_PROPERTIES = ['connectionProperties', 'dataSourceProperties'];

type FindBean = (id: string) => XmlElement | undefined;

export function isPoolConfig(bean: XmlElement): boolean {
  return bean.name === 'bean' && classOf(bean).endsWith('.HikariConfig');
}

/** Turns a data source's settings into attributes. Unrecognized children are kept, so that the reader reports them. */
export function flattenDataSourceBean(bean: XmlElement, find: FindBean): XmlElement {
  const own = bean.attributes.filter(({ name }) => !BEAN_ATTRIBUTES.includes(name));
  const { attributes, children } = withPropertiesUnwrapped({ ...bean, attributes: own });
  const flat: XmlElement = {
    ...bean,
    attributes: attributes.flatMap((attribute) => pairsIn(attribute) ?? attribute),
    children: [],
  };
  for (const child of children) {
    const config = child.name === 'constructor-arg' ? beanIn(child, find) : undefined;
    if (config !== undefined && isPoolConfig(config)) {
      const settings = flattenDataSourceBean(config, () => undefined);
      flat.attributes.push(...settings.attributes);
      flat.children.push(...settings.children);
      continue;
    }
    const props = propsIn(child);
    if (props === undefined) flat.children.push(child);
    else flat.attributes.push(...props);
  }
  return flat;
}

function beanIn(argument: XmlElement, find: FindBean): XmlElement | undefined {
  const [child] = argument.children;
  if (child?.name === 'bean') return child;
  const reference = child === undefined ? attributeOf(argument, 'ref') : attributeOf(child, 'bean');
  return reference && find(reference.value);
}

/** DBCP's `name=value;name=value`. */
function pairsIn({ name, line, value }: XmlAttribute): XmlAttribute[] | undefined {
  if (!DRIVER_PROPERTIES.includes(name)) return undefined;
  const pairs = value.split(/[;\n]/).flatMap((pair) => pair.trim() || []);
  if (!pairs.every((pair) => /^\w+=/.test(pair))) return undefined;
  return pairs.map((pair) => {
    const equals = pair.indexOf('=');
    return { name: pair.slice(0, equals), line, value: pair.slice(equals + 1) };
  });
}

/** Spring's `<props><prop key="name">value</prop></props>`. */
function propsIn({ name, children }: XmlElement): XmlAttribute[] | undefined {
  if (!DRIVER_PROPERTIES.includes(name) || children.some((child) => child.name !== 'props')) return undefined;
  const props = children.flatMap((child) => child.children);
  if (props.length === 0) return undefined;
  return props.map((prop) => ({
    name: attributeOf(prop, 'key')?.value ?? prop.name,
    line: prop.line,
    value: textOf(prop),
  }));
}
