import static org.junit.Assert.assertEquals;

import java.util.List;
import javax.jms.Session;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;

/** Selectors that read a message's body as XML. */
public class XpathSelectors {
  @ClassRule public static final Broker broker = new Broker();
  @Rule public final Consumers clients = new Consumers(broker);

  private static final String SMALL = "<order total='5'/>";
  private static final String LARGE = "<order total='500'><rush/></order>";

  private List<String> selected(String options, String selector, String... bodies) throws Exception {
    var queue = Consumers.queue("Q");
    Session session = Jms.autoAck(broker.connect(options));
    Jms.send(session, queue, List.of(bodies));
    return Jms.drain(session.createConsumer(queue, selector));
  }

  @Test
  public void aCompressedBodyIsRead() throws Exception {
    assertEquals(List.of(LARGE), selected("jms.useCompression=true", "XPATH '/order/@total > 100'", SMALL, LARGE));
  }

  @Test
  public void itIsFalseOfWhatIsNoXmlOrHasADoctype() throws Exception {
    String doctype = "<!DOCTYPE order>" + LARGE;
    assertEquals(List.of("plain", doctype), selected("", "NOT XPATH '//rush'", "plain", LARGE, doctype));
  }

  @Test
  public void aMistakenExpressionAndXqueryAreAcceptedAndSelectNothing() throws Exception {
    assertEquals(List.of(LARGE), selected("", "XPATH '/order[' OR XQUERY '/order' OR XPATH '//rush'", SMALL, LARGE));
  }
}
