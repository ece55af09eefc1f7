import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * Arguments: a URL, the queue to send one message of each kind to, and the queue on which to expect the same. It then
 * answers one request and makes one, and prints "ok".
 */
public final class EveryType {
  private static final String TEXT = "nul \0 é 中 \ud83d\ude00";
  private static final byte[] BYTES = {0, 1, -1};
  private static final Map<String, Object> VALUES = new LinkedHashMap<>();

  static {
    VALUES.put("boolean", true);
    VALUES.put("byte", Byte.MIN_VALUE);
    VALUES.put("short", Short.MIN_VALUE);
    VALUES.put("int", Integer.MAX_VALUE);
    VALUES.put("long", Long.MIN_VALUE);
    VALUES.put("float", 1.5f);
    VALUES.put("double", 0.1);
    VALUES.put("char", 'é');
    VALUES.put("string", "größe 中");
    VALUES.put("big", "x".repeat(70_000));
    VALUES.put("null", null);
  }

  public static void main(String[] args) {
    try {
      run(args[0], args[1], args[2]);
      System.out.println("ok");
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String url, String outward, String inward) throws JMSException {
    Connection connection = new ActiveMQConnectionFactory(url).createConnection();
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    MessageProducer producer = session.createProducer(null);
    MessageConsumer consumer = session.createConsumer(session.createQueue(inward));
    Queue out = session.createQueue(outward);
    for (Message sent : oneOfEach(session)) {
      for (Map.Entry<String, Object> entry : VALUES.entrySet()) sent.setObjectProperty(entry.getKey(), entry.getValue());
      sent.setObjectProperty("list", List.of(1, "two"));
      sent.setObjectProperty("map", Map.of("inner", 2L));
      sent.setStringProperty("JMSXGroupID", "group");
      sent.setJMSType("type");
      sent.setJMSCorrelationID("correlation");
      sent.setJMSReplyTo(session.createTopic("replies"));
      producer.send(out, sent, DeliveryMode.PERSISTENT, 7, 3_600_000);
      Message received = consumer.receive();
      checkHeaders(sent, received);
      checkBody(sent, received);
    }

    Message request = consumer.receive();
    Message reply = session.createTextMessage("from Java");
    reply.setJMSCorrelationID(request.getJMSMessageID());
    producer.send(request.getJMSReplyTo(), reply);
    Message answer = new QueueRequestor((QueueSession) session, out).request(session.createTextMessage("question"));
    same("answer", "from Node", ((TextMessage) answer).getText());
    connection.close();
  }

  private static List<Message> oneOfEach(Session session) throws JMSException {
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(BYTES);
    MapMessage map = session.createMapMessage();
    StreamMessage stream = session.createStreamMessage();
    for (Map.Entry<String, Object> entry : VALUES.entrySet()) {
      map.setObject(entry.getKey(), entry.getValue());
      stream.writeObject(entry.getValue());
    }
    map.setBytes("bytes", BYTES);
    stream.writeBytes(BYTES);
    return List.of(session.createTextMessage(TEXT), bytes, map, stream, session.createObjectMessage("object"), session.createMessage());
  }

  private static void checkHeaders(Message sent, Message received) throws JMSException {
    same("class", sent.getClass(), received.getClass());
    same("type", sent.getJMSType(), received.getJMSType());
    same("correlation id", sent.getJMSCorrelationID(), received.getJMSCorrelationID());
    same("reply to", sent.getJMSReplyTo(), received.getJMSReplyTo());
    same("priority", 7, received.getJMSPriority());
    same("delivery mode", DeliveryMode.PERSISTENT, received.getJMSDeliveryMode());
    same("time to live", 3_600_000L, received.getJMSExpiration() - received.getJMSTimestamp());
    same("group", "group", received.getStringProperty("JMSXGroupID"));
    for (String name : VALUES.keySet()) same(name, VALUES.get(name), received.getObjectProperty(name));
    // Java leaves the strings inside a list as buffers of its own.
    same("list", "[1, two]", received.getObjectProperty("list").toString());
    same("map", Map.of("inner", 2L), received.getObjectProperty("map"));
  }

  private static void checkBody(Message sent, Message received) throws JMSException {
    if (sent instanceof TextMessage) same("text", TEXT, ((TextMessage) received).getText());
    if (sent instanceof ObjectMessage) same("object", "object", ((ObjectMessage) received).getObject());
    if (sent instanceof BytesMessage) {
      byte[] body = new byte[(int) ((BytesMessage) received).getBodyLength()];
      ((BytesMessage) received).readBytes(body);
      same("bytes", BYTES, body);
    }
    if (sent instanceof MapMessage) {
      for (String name : VALUES.keySet()) same(name, VALUES.get(name), ((MapMessage) received).getObject(name));
      same("bytes in a map", BYTES, ((MapMessage) received).getBytes("bytes"));
    }
    if (sent instanceof StreamMessage) {
      for (String name : VALUES.keySet()) same(name, VALUES.get(name), ((StreamMessage) received).readObject());
      same("bytes in a stream", BYTES, ((StreamMessage) received).readObject());
    }
  }

  /** Boxed values are equal only if their types are. */
  private static void same(String what, Object expected, Object actual) {
    if (!Objects.deepEquals(expected, actual)) throw new AssertionError(what + ": " + actual + ", not " + expected);
  }
}
