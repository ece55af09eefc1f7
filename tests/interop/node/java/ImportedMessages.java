import java.util.*;
import javax.jms.*;
import javax.jms.Queue;
import javax.transaction.xa.*;
import org.apache.activemq.ActiveMQXAConnection;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.XATransactionId;

/** `send URL` fills a queue with every kind of message, `show URL` prints it, `prepare URL` leaves a branch in doubt. */
public class ImportedMessages {
  public static void main(String[] args) throws Exception {
    ActiveMQXAConnectionFactory factory = new ActiveMQXAConnectionFactory(args[1]);
    factory.setTrustAllPackages(true);
    factory.setXaAckMode(Session.AUTO_ACKNOWLEDGE);
    ActiveMQXAConnection connection = (ActiveMQXAConnection) factory.createXAConnection();
    connection.start();
    XASession session = connection.createXASession();
    Queue queue = session.createQueue("kinds");
    switch (args[0]) {
      case "send" -> {
        send(session, queue);
        connection.setUseCompression(true);
        send(session, queue);
      }
      case "show" -> {
        for (Object message : Collections.list(session.createBrowser(queue).getEnumeration())) show((Message) message);
      }
      default -> prepare(session);
    }
    connection.close();
  }

  static void send(Session session, Queue queue) throws Exception {
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, -1, 10, 13});
    MapMessage map = session.createMapMessage();
    map.setChar("c", 'é');
    map.setLong("l", Long.MIN_VALUE);
    StreamMessage stream = session.createStreamMessage();
    stream.writeShort((short) 7);
    stream.writeString("seven");
    Message[] messages = {
      session.createMessage(), session.createTextMessage("grüße \0 \uD83D\uDE00"), session.createTextMessage(), bytes, map,
      stream, session.createObjectMessage(new ArrayList<>(List.of(1, "two"))),
    };
    MessageProducer producer = session.createProducer(queue);
    int n = 0;
    for (Message message : messages) {
      message.setJMSCorrelationID("c" + n);
      message.setJMSType("t" + n);
      message.setJMSReplyTo(session.createTopic("replies"));
      message.setStringProperty("JMSXGroupID", "g" + n % 2);
      message.setIntProperty("JMSXGroupSeq", n + 1);
      message.setByteProperty("byte", (byte) n);
      message.setFloatProperty("float", 0.1f);
      message.setLongProperty("long", Long.MAX_VALUE);
      producer.send(message, DeliveryMode.PERSISTENT, n++, n % 2 * 3_600_000L);
    }
  }

  static void show(Message m) throws Exception {
    List<Object> parts = new ArrayList<>(Arrays.asList(m.getClass().getSimpleName(), m.getJMSMessageID(),
        m.getJMSDestination(), m.getJMSTimestamp(), m.getJMSExpiration(), m.getJMSPriority(), m.getJMSDeliveryMode(),
        m.getJMSCorrelationID(), m.getJMSType(), m.getJMSReplyTo(), m.getJMSRedelivered()));
    for (String name : List.of("JMSXGroupID", "JMSXGroupSeq", "byte", "float", "long")) {
      parts.add(m.getObjectProperty(name).getClass().getSimpleName() + " " + m.getObjectProperty(name));
    }
    if (m instanceof TextMessage text) parts.add(text.getText());
    if (m instanceof BytesMessage bytes) parts.add(bytes.getBodyLength() + " " + bytes.readInt());
    if (m instanceof MapMessage map) parts.add(map.getChar("c") + " " + map.getLong("l"));
    if (m instanceof StreamMessage stream) parts.add(stream.readShort() + stream.readString());
    if (m instanceof ObjectMessage object) parts.add(object.getObject());
    System.out.println(parts);
  }

  static void prepare(XASession session) throws Exception {
    XATransactionId xid = new XATransactionId();
    xid.setFormatId(1);
    xid.setGlobalTransactionId(new byte[] {1});
    xid.setBranchQualifier(new byte[] {2});
    XAResource resource = session.getXAResource();
    resource.start(xid, XAResource.TMNOFLAGS);
    session.createProducer(session.createQueue("doubtful")).send(session.createTextMessage("in doubt"));
    resource.end(xid, XAResource.TMSUCCESS);
    resource.prepare(xid);
  }
}
