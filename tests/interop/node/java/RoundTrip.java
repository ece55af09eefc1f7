import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Sends a message to itself through each URL, and prints "ok" or "failed: cause" for each. */
public final class RoundTrip {
  public static void main(String[] urls) {
    for (String url : urls) {
      try {
        System.out.println(roundTrip(url) ? "ok" : "failed: the message did not come back");
      } catch (JMSException failure) {
        System.out.println("failed: " + failure);
      }
    }
    System.exit(0);
  }

  private static boolean roundTrip(String url) throws JMSException {
    Connection connection = new ActiveMQConnectionFactory(url).createConnection();
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    Queue queue = session.createQueue("round.trip");
    // Many TLS records long.
    String text = "größe ".repeat(50_000);
    session.createProducer(queue).send(session.createTextMessage(text));
    TextMessage received = (TextMessage) session.createConsumer(queue).receive(30_000);
    connection.close();
    return received != null && text.equals(received.getText());
  }
}
